package policy_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/cordon/cordon/policy"
)

// hostRights reads rules such as "deny host:@npm", separated by commas.
func hostRights(t *testing.T, mode policy.Mode, rules string) policy.Rights {
	r := policy.Rights{Tools: policy.TierTools(policy.Full), Mode: mode}
	for line := range strings.SplitSeq(rules, ", ") {
		if verdict, text, ok := strings.Cut(line, " "); ok {
			rule, err := policy.ParseRule(map[string]policy.Verdict{"allow": policy.Allow, "ask": policy.Ask}[verdict], text)
			if err != nil {
				t.Fatal(err)
			}
			r.Rules = append(r.Rules, rule)
		}
	}
	return r
}

func TestNewHosts(t *testing.T) {
	for _, c := range []struct{ rules, host, want string }{
		{"", "a.test:443", "ask a.test:443"},
		{"", "Files.PythonHosted.org.:443", "ask @pypi"},
		{"", "pypi.org.a.test:443", "ask pypi.org.a.test:443"},
		{"allow host:@PyPI", "pypi.org:443", "allow "},
		{"allow host:@pypi", "registry.npmjs.org:443", "ask @npm"},
		{"allow host:@pypi, deny host:files.pythonhosted.org", "files.pythonhosted.org:443", "deny "},
		{"allow host:github.com, deny host:@github", "github.com:22", "deny "},
		{"allow host:@npm, ask host:@npm", "registry.npmjs.org:443", "ask registry.npmjs.org:443"},
		// A host that the preset shares with others is opened by it, but neither offered nor closed as a part of it.
		{"allow host:@go", "storage.googleapis.com:443", "allow "},
		{"deny host:@go", "storage.googleapis.com:443", "ask storage.googleapis.com:443"},
	} {
		d := policy.DecideNewHost(hostRights(t, policy.ModeAsk, c.rules), c.host)
		if got := d.Verdict.String() + " " + d.Grant.Pattern; got != c.want {
			t.Errorf("%s under %q: got %q, want %q", c.host, c.rules, got, c.want)
		}
	}
	if _, err := policy.ParseRule(policy.Deny, "host:@pip"); err == nil || !strings.Contains(err.Error(), "@pypi") {
		t.Errorf("an unknown preset: %v", err)
	}
}

func TestNoModeOpensARemote(t *testing.T) {
	for _, c := range []struct{ rules, verb, host, want string }{
		{"", "push", "A.test:22", "ask a.test:22"},
		{"", "fetch", "github.com:443", "ask github.com:443"},
		{"allow command:git push", "push", "a.test:22", "ask a.test:22"},
		{"allow host:a.test:443", "push", "a.test:22", "ask a.test:22"},
		{"allow host:@github", "push", "github.com:22", "allow "},
		{"allow host:a.test, deny command:git push", "push", "a.test:22", "deny "},
		{"allow host:a.test, ask host:a.test", "push", "a.test:22", "deny "},
		{"", "fetch", "[fe80::1]:80", "deny "},
		{"", "push", "", "ask =git push origin"},
		{"allow command:git push", "push", "", "allow "},
		{"", "fetch", "", "allow "},
	} {
		call := policy.Call{Tool: "git_" + c.verb, Command: "git " + c.verb + " origin"}
		d := policy.DecideRemote(hostRights(t, policy.ModeAuto, c.rules), call, c.host)
		if got := d.Verdict.String() + " " + d.Grant.Pattern; got != c.want {
			t.Errorf("%s at %q under %q: got %q, want %q", c.verb, c.host, c.rules, got, c.want)
		}
	}
}

func TestOfferable(t *testing.T) {
	for want, list := range map[bool]string{
		true:  "8.8.8.8 10.0.0.7 127.0.0.1 ::1 100.64.0.1 fd00::7",
		false: "169.254.0.1 ::ffff:169.254.0.1 64:ff9b::a9fe:1 fe80::1 fe80::1%lo 0.0.0.0 :: 224.0.0.1 ff02::1 fd00:ec2::1",
	} {
		for addr := range strings.FieldsSeq(list) {
			if policy.Offerable(netip.MustParseAddr(addr)) != want {
				t.Errorf("Offerable(%s) is not %v", addr, want)
			}
		}
	}
}
