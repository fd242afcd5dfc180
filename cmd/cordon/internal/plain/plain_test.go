package plain

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestEscaping(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Block("a\tb\n\\n \"é\" 日本 👩\u200d💻"), "a\tb\n\\n \"é\" 日本 👩\u200d💻"},
		{Block("\x1b]0;title\a\r\b\x7f\x00"), `\x1b]0;title\a\r\b\x7f\x00`},
		{Block("\u009b\x9b\u202e\u2066\u200b\u2028\U000e0041"), `\u009b\x9b\u202e\u2066\u200b\u2028\U000e0041`},
		{Line("a\nb\tc"), `a\nb\tc`},
		{Indent("> ", "a\r\n\nb"), "> a\\r\n> \n> b\n"},
		{Indent("> ", ""), ""},
		{Brief("  a\n\nb ", 3), "a b"},
		{Brief("é\x1bcd", 3), `é\x1bc…`},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestJSONKeepsItsValue(t *testing.T) {
	const value = "é\x7f\u009b\u202e\U000e0041"
	var out strings.Builder
	if err := json.NewEncoder(JSONWriter{&out}).Encode(value); err != nil {
		t.Fatal(err)
	}
	var back string
	if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back != value || Block(out.String()) != out.String() {
		t.Errorf("wrote %q, which reads as %q, %v", out.String(), back, err)
	}
}
