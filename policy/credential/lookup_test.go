package credential

import "testing"

func TestLookup(t *testing.T) {
	for text, want := range map[string]string{
		"A=1\r\nKEY=v\r\n":                "v",
		"export KEY = 'v # w' # note":     "v # w",
		"KEY=old\nKEY=\"a\\\"b\"":         `a"b`,
		"KEY=a=b:c # note":                "a=b:c",
		"  KEY: v":                        "v",
		"//host:1/:KEY=v":                 "v",
		"# KEY=v\nMY_KEY=v\nkey=v\nKEY=":  "",
		"OTHER=\"a\nKEY=inside\n\"\nB=2 ": "",
	} {
		if got := Lookup(text, "KEY"); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
