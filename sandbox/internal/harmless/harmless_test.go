package harmless

import (
	"strings"
	"testing"
)

func TestGitConfig(t *testing.T) {
	const before = "[core]\n\tpager = less\n[commit]\n\tgpgSign\n[remote \"origin\"]\n\turl = https://example.com/a\n"
	for after, want := range map[string]string{
		before + "[user]\nname = A # why\n":                                    "",
		before + "[branch \"a/b\"]\nremote = origin\nmerge = refs/heads/a/b\n": "",
		"\ufeff" + strings.ReplaceAll(before, "\n", "\r\n\r\n") + "[USER]NAME": "",

		before + "[core]\nFSMonitor = x\n":                          "core.fsmonitor",
		before + "[user] name = a\n[alias] x = !x":                  "alias.x",
		before + "[include]\npath = x\n":                            "include.path",
		before + "[user]\nsigningKey = x\n":                         "user.signingkey",
		before + "[branch \"a\"]\nremote = elsewhere\n":             "branch.a.remote",
		before + "[core]\nlogAllRefUpdates = false\n":               "core.logallrefupdates",
		before + "[user]\nname = \"a\\\\\"\n[core]\nhooksPath=x":    "core.hookspath",
		strings.Replace(before, "less", "more", 1):                  "core.pager",
		strings.Replace(before, "gpgSign", "gpgSign =", 1):          "commit.gpgsign",
		strings.Replace(before, "[commit]", "[user]name=a\\\n#", 1): "gpgsign",
		strings.Replace(before, "[commit]", `[commit ""]`, 1):       unparsed,
		before + "[core]\npager = less\n":                           "repeats",
		before + "[user]\nname = a\x00\n":                           unparsed,
		before + "# a\r[core] pager = x\n":                          unparsed,
		before + "[user\n":                                          unparsed,
	} {
		if why := GitConfig(before, after, false); !strings.Contains(why, want) || want == "" && why != "" {
			t.Errorf("%q: got %q, want %q", after, why, want)
		}
	}
}

func TestOnlyACloneBringsAPlainURL(t *testing.T) {
	for plain, urls := range map[bool][]string{
		true:  {"https://example.com/a.git", "git@example.com:a/b.git", "ssh://example.com/a", "/src/a", "../a", "file:///a"},
		false: {"ext::sh -c x", "fd::3", "odd://example.com/a", "ssh://-oProxyCommand=x/a", "-x:y", ""},
	} {
		for _, url := range urls {
			config, modules := "[remote \"o\"]\nurl = "+url, "[submodule \"s\"]\npath = s\nurl = "+url
			if (GitConfig("", config, true) == "") != plain || (GitModules("", modules, true) == "") != plain {
				t.Errorf("%q: harmless in a clone is %t", url, !plain)
			}
			if GitConfig("", config, false) == "" || GitModules("", modules, false) == "" {
				t.Errorf("%q is harmless outside a clone", url)
			}
		}
	}
	if GitModules("", "[submodule \"s\"]\nupdate = !x", true) == "" {
		t.Error("a clone may name a program")
	}
}

func TestEditorSettings(t *testing.T) {
	const before = `{"go.buildTags": "a"}`
	for after, want := range map[string]string{
		"\ufeff{\r\n// why\r\n\"editor.tabSize\": 2, \"go.buildTags\":\"a\",} // end": "",
		`{"go.buildTags": "a", "[go]": {"editor.formatOnSave": true}}`:                "",

		`{"go.buildTags": "a", "git.path": "x"}`:               "git.path",
		`{"go.buildTags": "a", "git\u002epath": "x"}`:          "git.path",
		`{"go.buildTags": "a", "[go]": {"git.path": "x"}}`:     "git.path",
		`{"go.buildTags": "b", "go.buildTags": "a"}`:           "go.buildTags",
		`{"go.buildTags": "a", "Editor.TabSize": 2}`:           "Editor.TabSize",
		"{\"go.buildTags\": \"a\" //\r, \"git.path\": \"\"\n}": unparsed,
		`{"go.buildTags": "a"} {}`:                             unparsed,
		strings.Repeat("[", 1<<19):                             unparsed,
		`[]`:                                                   unparsed,
		``:                                                     "go.buildTags",
	} {
		if why := EditorSettings(before, after); !strings.Contains(why, want) || want == "" && why != "" {
			t.Errorf("%.80q: got %q, want %q", after, why, want)
		}
	}
}
