package policy_test

import (
	"strings"
	"testing"

	"github.com/cordon/cordon/policy"
)

// under gives full rights under rules such as "deny command:git push".
func under(t *testing.T, rules ...string) policy.Rights {
	r := policy.Rights{Tools: everyTool}
	for _, line := range rules {
		verdict, text, _ := strings.Cut(line, " ")
		rule, err := policy.ParseRule(map[string]policy.Verdict{"allow": policy.Allow, "ask": policy.Ask}[verdict], text)
		if err != nil {
			t.Fatal(err)
		}
		r.Rules = append(r.Rules, rule)
	}
	return r
}

func shell(command string) policy.Call {
	return policy.Call{Tool: "shell", Command: command, Class: policy.Classify(command)}
}

func write(command string) policy.Call {
	return policy.Call{Tool: "shell", Command: command, Class: policy.Write}
}

func file(tool, name string) policy.Call {
	return policy.Call{Tool: tool, Workspace: "/w", Path: "/w/" + name}
}

func TestEveryPartMustMatchAnAllowRule(t *testing.T) {
	r := under(t, "allow command:go test", "allow command:tail")
	for want, commands := range map[policy.Verdict][]string{
		policy.Allow: {"go test", `go "test" ./... -run 'A|B'`, "go test 2>&1 | tail -3", "(go test $PKG) >/dev/null && go test # x"},
		policy.Ask: {
			"go test && rm -r x", "go test; rm x", "go test\nrm x", "go test & rm x", "go test | sh", "go test $(rm x)", "go test `rm x`",
			"go test <(rm x)", "go test > main.go", "go test >&main.go", "go test 3<f >/dev/fd/3", "go test {PATH}>/dev/null",
			"go test <<E\n$(rm x)\nE", "PATH=. go test", "go test ${PATH:=.}", "go() { rm x; }; go test", "./go test", "go testx",
			"go test$X", "go", "go test (", "# go test", "for PATH in .; do go test; done",
		},
	} {
		for _, command := range commands {
			if got := policy.Decide(r, write(command)); got.Verdict != want {
				t.Errorf("%q: %+v", command, got)
			}
		}
	}
	if got := inEveryMode(r, shell("go test ./...")); got != "allow allow+write allow+write allow+write" {
		t.Errorf("an allowed command of unknown effect: %s", got)
	}
}

func TestDenyWinsInEveryMode(t *testing.T) {
	r := under(t, "allow command:git", "ask command:git push", "deny command:git push", "deny command:rm -rf", "deny command:curl")
	for _, command := range []string{
		"git push", "ls && git push origin", "/usr/bin/git 'pu'sh", "git -C a -c x=y push", "env A=1 timeout 5 git push",
		`sh -c "git push"`, "eval git push", "echo $(curl x)", "find . -exec curl {} +", "echo x | xargs curl", "git $VERB",
		"$TOOL x", `bash -c "$X"`, "git push (", "rm -fr x", "rm x -f -r", "if true; then curl x; fi",
	} {
		r.Granted = []policy.Rule{{Verdict: policy.Allow, Kind: policy.CommandRule, Pattern: "=" + command}}
		if got := inEveryMode(r, shell(command)); got != never {
			t.Errorf("%q: %s", command, got)
		}
	}
	for _, command := range []string{"git commit -m push", "echo git push", "rm -r x", "grep curl f", `git -C "$D" log`, "git log $X"} {
		if got := inEveryMode(r, shell(command)); got == never {
			t.Errorf("%q is denied", command)
		}
	}
	if got := inEveryMode(r, policy.Call{Tool: "git_push", Command: "git push origin"}); got != never {
		t.Errorf("git_push: %s", got)
	}
}

func TestAskAndPathRules(t *testing.T) {
	r := under(t, "allow command:git", "ask command:git commit", "ask command:git log",
		"allow path:src", "ask path:src/api.go", "deny path:*.lock", "deny path:/w/db")
	const alwaysAsks = "deny ask+write ask+write deny"
	for call, want := range map[policy.Call]string{
		shell("git commit"):                  alwaysAsks,
		shell("git log"):                     "deny ask ask deny",
		file("edit_file", "src/api.go"):      alwaysAsks,
		file("read_file", "src/api.go"):      reads,
		file("edit_file", "src/a/b.go"):      "deny allow+write allow+write allow+write",
		file("edit_file", "lib/src/b.go"):    edits,
		file("edit_file", "src/Yarn.LOCK"):   never,
		file("read_file", "db/x"):            never,
		file("read_file", ".git/index.lock"): reads,
	} {
		if got := inEveryMode(r, call); got != want {
			t.Errorf("%+v: got %s, want %s", call, got, want)
		}
	}
}

func TestTheNamedRuleAllowsTheCall(t *testing.T) {
	for call, other := range map[policy.Call]policy.Call{
		write("go test ./a"):          write("go run ./a"),
		write("rm -r x"):              write("rm -r x y"),
		write("echo 'a' > b && ls *"): write("echo 'a' > c"),
		file("write_file", "a*[1].c"): file("write_file", "ab1.c"),
	} {
		d := policy.Decide(under(t), call)
		r := under(t, "allow "+d.Grant.String())
		if !strings.Contains(d.Reason, "allow = [") || policy.Decide(r, call).Verdict != policy.Allow || policy.Decide(r, other).Verdict != policy.Ask {
			t.Errorf("%+v: %+v", call, d)
		}
	}
}

func TestHostRules(t *testing.T) {
	r := under(t, "allow host:*.example.com", "deny host:bad.example.com", "ask host:*.example.com:22")
	for host, want := range map[string]policy.Verdict{
		"a.example.com:443": policy.Allow, "BAD.example.com.:443": policy.Deny, "a.example.com:22": policy.Ask,
	} {
		if got := policy.DecideHost(r, host); got.Verdict != want {
			t.Errorf("%s: %+v", host, got)
		}
	}
}

func TestBadRulesAreRefused(t *testing.T) {
	for _, text := range []string{
		"go test", "command:", "command:a && b", "command:go *", "command:$X", "command:=rm x", "path:../x", "path:[", "path:/", "host:https://a.b/",
	} {
		if rule, err := policy.ParseRule(policy.Deny, text); err == nil {
			t.Errorf("%q was read as %+v", text, rule)
		}
	}
}
