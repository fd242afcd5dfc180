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
	const protected = `.git a/.git .GIT/Config .git/hooks .git/hooks/pre-commit .git/config.worktree .git/commondir .gitmodules
		.git/objects/info/alternates .git/worktrees/w/gitdir .git/modules/a/config .git/modules/a/b/hooks/x
		.git/modules/a/modules/b/config node_modules/p/.git/config .cordon a/b/.claude/agents/x.md .mcp.json .vscode/tasks.json
		x.code-workspace .claude/node_modules/x`
	const free = `config hooks/x .gitignore .github/workflows/ci.yml AGENTS.md .git/index .git/refs/heads/config .git/logs/refs/heads/hooks
		.git/worktrees/w/index .git/modules/config/index .git/modules/a/refs/heads/config .git/modules/a/objects/ab/cd
		node_modules/p/.vscode/settings.json .venv/lib/site-packages/p/.claude`
	for path := range strings.FieldsSeq(protected) {
		if Protected(path) == "" {
			t.Errorf("%s is not protected", path)
		}
	}
	for path := range strings.FieldsSeq(free) {
		if Protected(path) != "" {
			t.Errorf("%s is protected", path)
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
