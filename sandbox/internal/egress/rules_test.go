package egress

import (
	"net/netip"
	"strings"
	"testing"
)

func mustParse(t *testing.T, entries ...string) Rules {
	t.Helper()
	rules, err := Parse(entries)
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func TestNameRules(t *testing.T) {
	rules := mustParse(t, "Example.COM.", "api.test:8443", "*.cdn.test", "bücher.test", "10.1.2.3", "[::1]:80", "fd00::1")
	for want, list := range map[bool]string{
		true: `example.com:443 EXAMPLE.com.:22 example。com:80 api.test:8443 a.cdn.test:1 r3---a.b_c.cdn.test:1
			xn--bcher-kva.test:80 BÜCHER.test:80 10.1.2.3:5 [::ffff:10.1.2.3]:5 [0:0::1]:80 [FD00::1]:9`,
		false: `www.example.com:443 example.com.test:443 notexample.com:443 example.com..:443 api.test:443 cdn.test:1
			.cdn.test:1 xcdn.test:1 a%00.cdn.test:1 *.cdn.test:1 012.1.2.3:5 0xa.1.2.3:5 167838211:5 10.1.515:5 [::1]:81 [fd00::1%lo]:9`,
	} {
		for authority := range strings.FieldsSeq(list) {
			to, err := parseTarget(authority)
			if got := err == nil && rules.allows(to); got != want || (Rules{}).allows(to) {
				t.Errorf("%s: allowed is %v (%v)", authority, got, err)
			}
		}
	}
}

func TestMalformedEntries(t *testing.T) {
	for _, entry := range []string{
		"", ".", "*", "*.", "a.*.test", "*a.test", "a b", "a,b", "a\n.test", "a.test:", "a.test:0", "a.test:65536", "a.test:http", ":80",
		"https://me:hunter2@a.test", "10.0.0.0/8", "*.10.0.0.1", "127.1", "0x7f000001", "fe80::1%lo", strings.Repeat("a.", 200) + "test",
	} {
		if _, err := Parse([]string{entry}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", entry, err)
		}
	}
}

func TestAddressRules(t *testing.T) {
	rules := mustParse(t, "a.test", "10.0.0.7", "127.0.0.1:443", "127.0.0.2:80")
	for want, list := range map[bool]string{
		true: "93.184.216.34 172.32.0.1 ::ffff:93.184.216.34 2606:2800::1 64:ff9b::5db8:d822 10.0.0.7 ::ffff:10.0.0.7 127.0.0.1",
		false: `0.0.0.0 10.0.0.8 100.100.100.200 127.0.0.2 169.254.169.254 168.63.129.16 172.31.0.1 192.168.1.1 198.18.0.1 224.0.0.1
			255.255.255.255 :: ::1 ::10.0.0.8 ::ffff:10.0.0.8 64:ff9b::a00:8 64:ff9b:1::1 2002:a00:8:: 2001::1 fd00::1 fe80::1 2606:2800::1%lo ff02::1`,
	} {
		for addr := range strings.FieldsSeq(list) {
			if rules.allowsAddress(netip.AddrPortFrom(netip.MustParseAddr(addr), 443)) != want {
				t.Errorf("%s: want allowed %v", addr, want)
			}
		}
	}
}
