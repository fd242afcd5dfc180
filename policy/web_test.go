package policy_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/cordon/cordon/policy"
)

func TestDecideAddress(t *testing.T) {
	decide := func(host, addr string, rules ...string) policy.Verdict {
		return policy.DecideAddress(under(t, rules...).Rules, host, netip.AddrPortFrom(netip.MustParseAddr(addr), 80)).Verdict
	}
	for addr := range strings.FieldsSeq(`127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.31.0.1 192.168.1.1 169.254.0.7 100.64.0.1 224.0.0.1
		255.255.255.255 :: ::1 fe80::1 fd00::7 ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::`) {
		if decide("a.example", addr, "allow host:a.example") != policy.Deny {
			t.Errorf("%s is reached through an allowed name", addr)
		}
		if decide("a.example", addr, "allow host:"+addr) != policy.Allow {
			t.Errorf("%s is refused though it is allowed", addr)
		}
	}
	for _, c := range []struct {
		host, addr, rule string
		want             policy.Verdict
	}{
		{"a.example", "172.32.0.1", "deny host:b.example", policy.Allow},
		{"a.example", "::ffff:172.32.0.1", "deny host:b.example", policy.Allow},
		{"a.example", "2600::1", "deny host:b.example", policy.Allow},
		{"a.example", "172.32.0.1", "deny host:172.32.0.1", policy.Deny},
		{"a.example", "172.32.0.1", "ask host:172.32.0.1", policy.Deny},
		{"10.0.0.1", "10.0.0.1", "ask host:10.0.0.1", policy.Deny},
		{"10.0.0.1", "10.0.0.1", "allow host:10.0.0.1:81", policy.Deny},
		{"localhost", "::1", "allow host:localhost:80", policy.Allow},
		{"localhost", "10.0.0.1", "allow host:localhost", policy.Deny},
		{"a.example", "127.0.0.1", "allow host:localhost", policy.Deny},
	} {
		if got := decide(c.host, c.addr, c.rule); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestDecideFetch(t *testing.T) {
	for _, c := range []struct {
		rule     string
		supplied bool
		want     string // in the modes plan, ask, accept-edits and auto
	}{
		{"allow host:b.example", false, "deny ask ask deny"},
		{"allow host:a.example:80", false, "deny ask ask deny"},
		{"allow host:b.example", true, reads},
		{"allow host:*.example", false, reads},
		{"ask host:a.example", true, "deny ask ask deny"},
		{"deny host:a.example", true, never},
	} {
		rights := under(t, c.rule)
		rights.Tools = everyTool
		var got []string
		for _, rights.Mode = range everyMode {
			got = append(got, brief(policy.DecideFetch(rights, "a.example:443", c.supplied)))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
	if d := policy.DecideFetch(policy.Rights{Tools: policy.TierTools(policy.ReadOnly)}, "a.example:443", false); d.Verdict != policy.Deny {
		t.Errorf("a read-only run gets %+v", d)
	}
}
