package policy

import (
	"strings"
	"testing"
)

func TestWithin(t *testing.T) {
	for _, c := range []struct {
		path, dir string
		want      bool
	}{
		{"/a", "/a", true}, {"/a/b/c", "/a", true}, {"/a", "/", true}, {"/", "/", true}, {"a/b", "a", true},
		{"/ab", "/a", false}, {"/a", "/a/b", false}, {"/A/b", "/a", false}, {"a", "/", false}, {"/a/b", "a", false},
		{"/a", "", false}, {"a", "", false}, {"", "", false}, {"", "/", false},
	} {
		if got := Within(c.path, c.dir); got != c.want {
			t.Errorf("Within(%q, %q) = %t", c.path, c.dir, got)
		}
	}
}

func TestInnermost(t *testing.T) {
	for path, want := range map[string]string{"/a/b/c": "/a/b", "/a/bc": "/a", "/z": ""} {
		if got := Innermost(path, []string{"", "/a/b", "/a", "/a/b/c/d"}); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestProtected(t *testing.T) {
	for want, paths := range map[bool]string{
		true:  `.cordon a/b/.claude/agents/x.md .CLAUDE .mcp.json .claude/node_modules/x .vscode/.claude .git/.mcp.json .curſor`,
		false: `.git/config .vscode/tasks.json AGENTS.md .venv/lib/site-packages/p/.claude`,
	} {
		for path := range strings.FieldsSeq(paths) {
			if (Protected(path) != "") != want {
				t.Errorf("%s: protected is %t", path, !want)
			}
		}
	}
}

func TestConfigKindOf(t *testing.T) {
	for want, paths := range map[ConfigKind]string{
		NoConfig: `config hooks/x .gitignore .github/workflows/ci.yml .git/index .git/refs/heads/config .git/logs/refs/heads/hooks
			.git/config.lock .git/worktrees/w/index .git/modules/config/index .git/modules/a/refs/heads/config
			.git/modules/a/objects/ab/cd node_modules/p/.vscode/settings.json .git/branches .git/modules/a/logs/refs/remotes/b`,
		Inert:      `.git/hooks/update.sample app/.vscode/extensions.json .vscode/sedAb3dE9 .idea/codeStyles/Project.xml`,
		Hook:       `.git/hooks .git/hooks/pre-commit .git/hooks/pre-commit.d/x.sample .git/modules/a/b/hooks/x .git/hooks/.vscode/extensions.json`,
		DotGit:     `.git a/.GIT`,
		GitConfig:  `.GIT/Config .git/config.worktree .git/modules/a/config .git/modules/a/modules/b/config node_modules/p/.git/config .gitconfig`,
		GitModules: `.gitmodules`,
		GitPointer: `.git/commondir .git/objects/info/alternates .git/worktrees/w/gitdir`,

		EditorSettings: `.vscode/settings.json a/.VSCode/Settings.JSON .zed/settings.json`,
		EditorFile:     `.vscode .vscode/tasks.json .vscode/mcp.json .vſcode/tasks.json x.code-workspace .vscode/a/extensions.json .vscode/.git/config`,
		OtherConfig:    `.git/modules/a/config/hooks/pre-commit .gitmodules/x .git/remotes/a .git/branches/a`,
	} {
		for path := range strings.FieldsSeq(paths) {
			if got := ConfigKindOf(path); got != want {
				t.Errorf("%s: got kind %d, want %d", path, got, want)
			}
		}
	}
}

func TestSecretNames(t *testing.T) {
	s, err := NewSecrets([]string{"*.token", "conf/db.y?l", "!dev.key"})
	if err != nil {
		t.Fatal(err)
	}
	for want, paths := range map[bool]string{
		true: `.env a/.ENV.local prod.env tests/.env id_rsa tls/server.key privkey.pem x/.aws/credentials
			.env-prod .env_local a.token testdata/a.token a/conf/db.yml`,
		false: `.env.example .env-example .env_prod_sample .npmrc .env.local.sample env.go id_rsa.pub cert.pem ca.crt public_key.pem testdata/.env tests/server.key
			node_modules/p/.env credentials db.yml dev.key .git/refs/heads/fix.key`,
	} {
		for path := range strings.FieldsSeq(paths) {
			if s.Match(path) != want {
				t.Errorf("%s: secret is %t", path, !want)
			}
		}
	}
	for _, bad := range []string{"", "!", "[a"} {
		if _, err := NewSecrets([]string{bad}); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
