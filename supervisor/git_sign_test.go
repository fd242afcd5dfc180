package supervisor_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cordon/cordon/traces"
)

// newSigningBench has a user whose signer, a real ssh-keygen, counts its signatures in $TOP/signed.
func newSigningBench(t *testing.T) *gitBench {
	g := newGitBench(t)
	g.outside(scriptWriter + `mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/key; echo "ada@example.com $(cat ~/.ssh/key.pub)" >~/allowed
		script ~/signer 'if [ $2 = sign ]; then echo >>$TOP/signed; fi; exec ssh-keygen "$@"'; : >$TOP/signed
		printf '[commit]\ngpgsign\n[gpg]\nformat=ssh\n[gpg "ssh"]\nprogram=%s/signer\nallowedSignersFile=~/allowed\n[user]\nsigningKey=~/.ssh/key\n' ~ >>~/.gitconfig
		echo two >a.txt`)
	return g
}

const signatures = `git log --format='%G? %s'; wc -l <$TOP/signed`

func TestGitCommitIsSignedByTheUsersSigner(t *testing.T) {
	g := newSigningBench(t)
	g.outside(scriptWriter + `script .git/hooks/pre-commit 'echo checked; ! cat '$HOME'/.ssh/key'; echo s >staged; git add staged
		script planted 'touch '$TOP'/escaped'; git config gpg.ssh.program $PWD/planted`)
	contains(t, g.try(shellCall(`git commit -am shell`)).Text, "git_commit")
	g.works(shellCall(`cd $TMPDIR; git init -q; git commit --allow-empty -m scratch`), "root-commit")
	g.works(`git_commit {"message":"-é  \n\n\n# kept\n.\n","paths":["a.txt"]}`, "ignored", "checked", "1 file changed")
	contains(t, fmt.Sprint(bodies[traces.Notice](g.bench)), "sign a commit", "ada@example.com")
	g.expect(`test ! -e $TOP/escaped; git config --unset gpg.ssh.program; git status --short; `+signatures, "A  staged\n?? planted\nG -é\nN first\n1")

	g.outside(`rm .git/hooks/pre-commit; git switch -qc side HEAD~; git commit --no-gpg-sign -m side; git merge --no-commit main`)
	g.works(`git_commit {"message":"merge"}`)
	g.expect(`git log -1 --format=%G?; git rev-parse HEAD^2; git fsck --no-dangling`, "G\n"+g.outside(`git rev-parse main`))
	g.fails(`git_commit {"message":"empty"}`, "nothing")
	g.outside(`git config commit.gpgsign false`)
	g.works(commitCalls[0])
	g.expect(`git log -1 --format=%G?`, "N")
}

func TestGitCommitIsSignedWithGPG(t *testing.T) {
	g := newGitBench(t)
	home, err := os.MkdirTemp("", "gpg") // The path of its socket must be short.
	must(t, err)
	t.Setenv("GNUPGHOME", home)
	t.Cleanup(func() { g.outside(`gpgconf --kill all; rm -rf $GNUPGHOME`) })
	g.outside(`git config commit.gpgsign true; echo two >a.txt`)
	g.fails(commitCalls[0], "nothing was signed or committed", "signer failed")
	contains(t, g.try(commitCalls[1]).Text, "git_commit")
	g.outside(`gpg --batch --passphrase '' --quick-generate-key 'Ada <ada@example.com>' ed25519`)
	g.works(commitCalls[0])
	g.expect(`git log --format='%G? %s'`, "G m\nN first")
}

func TestGitSignsNothingElse(t *testing.T) {
	for name, c := range map[string]struct{ setup, want string }{
		"hook fails":      {`script .git/hooks/pre-commit 'echo lint; false'`, "lint"},
		"hook adds":       {`script .git/hooks/pre-commit 'echo x >extra; git add extra'`, "changed the files"},
		"hook rewords":    {`script .git/hooks/commit-msg 'echo Reviewed >>$1'`, `message "m\nReviewed\n"`},
		"hook asks":       {`script .git/hooks/pre-commit 'git commit-tree -S -m other HEAD^{tree}; true'`, "nothing was signed"},
		"hook signs text": {`script .git/hooks/pre-commit 'git tag -sm v1 v1; true'`, "no plain commit"},
		"another author": {`git commit --no-gpg-sign --author 'Eve <eve@example.com>' -am eve; git rev-parse HEAD >$TOP/id; git reset -q HEAD~
			cp $TOP/id .git/CHERRY_PICK_HEAD`, "someone other"},
		"key in the workspace":    {`cp ~/.ssh/key mine; git config user.signingKey mine`, "signing key"},
		"signer in the workspace": {`mv ~/signer .; ln -s $PWD/signer ~/signer`, "where a run can write"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newSigningBench(t)
			g.outside(scriptWriter + c.setup)
			g.fails(commitCalls[0], c.want)
			g.expect(signatures+`; git tag; find .git -name '*.lock'`, "N first\n0")
		})
	}
}

// A git on the sandbox's PATH stands for whatever can come between the approval and the draft.
func TestGitSignsNoDraftButTheApprovedOne(t *testing.T) {
	for want, instead := range map[string]string{
		"parents":          `$git update-ref HEAD $($git commit-tree -p HEAD -m unseen HEAD^{tree}); exec $git "$@"`,
		`change "extra"`:   `echo x >extra; $git add extra; exec $git "$@" extra`,
		"approved message": `echo other | $git "$@"; exit`,
		"someone other":    `GIT_COMMITTER_NAME=Eve exec $git "$@"`,
	} {
		g := newSigningBench(t)
		g.outside(scriptWriter + `script bin/git "git=$(command -v git)"'; case "$*" in *--no-verify*) ` + instead + `;; esac; exec $git "$@"'`)
		path := os.Getenv("PATH")
		t.Setenv("PATH", g.Project.Root+"/bin:"+path)
		g.fails(`git_commit {"message":"m","paths":["a.txt"]}`, "nothing was signed", want)
		t.Setenv("PATH", path)
		g.expect(`wc -l <$TOP/signed`, "0")
	}
}

func TestGitSignsAFirstCommit(t *testing.T) {
	g := newSigningBench(t)
	g.outside(`git init --object-format=sha256 $TOP/new; cd $TOP/new; mkdir d; echo x >d/x; echo A=b >.env`)
	g.enter("new")
	g.works(`git_commit {"message":"m","paths":["."]}`, "root-commit")
	g.expect(signatures, "G m\n1")
}

func TestGitSignsOnceForACall(t *testing.T) {
	g := newSigningBench(t)
	g.outside(scriptWriter + `script .git/hooks/post-commit '[ -n "$AGAIN" ] || AGAIN=1 git commit --allow-empty -m again'`)
	if text := g.works(commitCalls[0]); strings.Contains(text, "SIGNATURE") {
		t.Error(text)
	}
	g.expect(signatures, "G m\nN first\n1")
}
