package host

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/credential"
)

// minToken is the length from which a random word counts as a credential, whatever stands before it.
const minToken = 20

// gitSections are those of git itself and of Git LFS. Any other belongs to some hook or tool.
var gitSections = strings.Fields(`
	add advice alias am apply attr author bitmappseudomerge blame branch browser bundle checkout clean clone color column commit
	commitgraph committer completion core credential credentialcache credentialstore diff difftool extensions fastimport feature
	fetch filter format fsck fsmonitor gc gitcvs gitweb gpg grep gui guitool help hook hooks http https i18n imap include includeif
	index init instaweb interactive lfs log lsrefs mailinfo mailmap maintenance man merge mergetool notes pack pager pretty promisor
	protocol pull push rebase receive reftable remote remotes repack rerere revert safe sendemail sequence showbranch sparse
	splitindex ssh stash status submodule survey svn svn-remote tag tar trace2 trailer transfer uploadarchive uploadpack url user
	versionsort web worktree`)

// carriedSettings are those of gitSections that decide what is committed, and by whom. The
// rest stay outside: credentials lie under http, url, credential, lfs, alias and others.
var carriedSettings = strings.Fields(`
	user.name user.email user.useconfigonly author.* committer.* commit.* i18n.* trailer.* tag.gpgsign tag.forcesignannotated
	core.autocrlf core.eol core.safecrlf core.checkroundtripencoding core.filemode core.symlinks core.ignorecase
	core.precomposeunicode core.protecthfs core.protectntfs core.sharedrepository core.whitespace core.commentchar
	core.commentstring core.hookspath core.attributesfile core.excludesfile
	filter.* lfs.storage lfs.extension.* hook.* hooks.*
	add.* am.* apply.* merge.* notes.* pull.* rebase.* rerere.* init.defaultbranch`)

func (s gitSetting) carried() bool {
	// An odd key can come only from a variable, and must not end a line.
	if _, odd := cutGitName(s.section+s.key, "-"); odd != "" || s.section == "" || s.key == "" {
		return false
	}
	return s.isThirdParty() || slices.ContainsFunc(carriedSettings, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return s.name() == pattern || open && strings.HasPrefix(s.name(), prefix)
	})
}

func (s gitSetting) isThirdParty() bool { return !slices.Contains(gitSections, s.section) }

// isSecretsPattern reports whether this says what git-secrets looks for.
func (s gitSetting) isSecretsPattern() bool { return s.name() == "secrets.patterns" }

// isCommand reports whether git gives the value to a shell.
func (s gitSetting) isCommand() bool {
	return !s.isThirdParty() && slices.Contains([]string{"clean", "smudge", "process", "driver", "command", "cmd"}, s.key)
}

// isSecret reports whether a setting seems to hold a credential.
func (s gitSetting) isSecret() bool {
	switch {
	case s.name() == "user.signingkey", s.section == "trailer" && s.key == "key":
		return false
	case s.isSecretsPattern() && strings.ContainsAny(s.value, "[{*"): // It describes credentials, and is none.
		return false
	case s.isThirdParty() && s.mayBeSecret():
		return true
	case credentialName(s.key) && !slices.Contains([]string{"", "true", "false"}, s.value), credentialURL(s.subsection),
		s.key == "extraheader", s.section == "hooks" && strings.Contains(s.value, "://"): // A webhook's address is its key.
		return true
	}
	words := strings.Fields(strings.NewReplacer(`"`, "", `'`, "").Replace(s.value))
	for i, word := range words {
		name, value, assigned := strings.Cut(word, "=")
		if !assigned && strings.HasPrefix(word, "-") && i+1 < len(words) {
			value = words[i+1]
		}
		_, odd := cutGitName(name, "-_")
		named := odd == "" && (credentialName(name) || strings.EqualFold(name, "-k") && slices.Contains(words, "openssl"))
		// A path or a variable only says where one is.
		if named && value != "" && !strings.ContainsAny(value[:1], "/~$-%") ||
			credentialURL(word) || strings.HasSuffix(strings.ToLower(word), "authorization:") ||
			len(word) >= minToken && !strings.ContainsAny(word, "/.") && credential.Random(word) {
			return true
		}
	}
	return false
}

// mayBeSecret is the wider test for a key whose meaning is unknown.
func (s gitSetting) mayBeSecret() bool {
	if _, err := strconv.ParseBool(s.value); err == nil || s.value == "" {
		return false
	}
	_, address, isURL := strings.Cut(s.value, "://")
	return isURL && (strings.Contains(s.name(), "hook") || slices.ContainsFunc(strings.Split(address, "/")[1:], credential.Random)) ||
		policy.MatchesGlob([]string{"*auth", "*cookie*", "*session*", "*header*", "*pw", "*pwd"}, s.key) ||
		len(credential.InSecretFile(s.key+"="+s.value)) > 0
}

func credentialName(name string) bool {
	// Git's keys have lost the capitals that tell their words apart.
	return credential.IsKey(name) || policy.MatchesGlob([]string{"*token", "*pass", "*password", "*secret", "*key"}, strings.ToLower(name))
}

// credentialURL spares ssh://git@host, where the name is no secret.
func credentialURL(word string) bool { return hasSecretURL(word) && !strings.Contains(word, "ssh://") }
