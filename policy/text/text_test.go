package text

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestDecode(t *testing.T) {
	long := strings.Repeat("é\r\n", 5000)
	for file, want := range map[string]string{
		"":                            "",
		"a":                           "a",
		"\uFEFF":                      "",
		"\xff\xfe":                    "",
		"\uFEFF" + long:               long,
		"\uFEFF\uFEFFa":               "\uFEFFa",
		"Gr\xf6\xdfe":                 "Gr\xf6\xdfe",
		"\uFEFFa\xff":                 "a\xff",
		"\xff\xfea\x00\r\x00\n\x00":   "a\r\n",
		"\xfe\xff\x00a\xd8=\xde\x00":  "a😀",
		"\xff\xfea\x00\x00\xd8b\x00c": "a\uFFFDb\uFFFD",
		"\xff\xfe" + strings.Repeat("\xe9\x00\r\x00\n\x00", 5000): long,
	} {
		streamed, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(file))))
		if got := Decode([]byte(file)); got != want || string(streamed) != want || err != nil {
			t.Errorf("%.30q: got %.30q, streamed %.30q, %v; want %.30q", file, got, streamed, err, want)
		}
	}
}

func TestEncodeUndoesDecode(t *testing.T) {
	for file, want := range map[string]Encoding{
		"": Unmarked, "\xef\xbb": Unmarked, "Gr\xf6\xdfe": Unmarked, "\uFEFF": UTF8, "\uFEFFa\xff": UTF8,
		"\xff\xfe": UTF16LE, "\xff\xfe\xff\xfea\x00": UTF16LE, "\xfe\xff\x00a\xd8=\xde\x00": UTF16BE,
	} {
		if got := EncodingOf(file); got != want || got.Encode(Decode(file)) != file {
			t.Errorf("%q: encoding %q, written back as %q", file, got, got.Encode(Decode(file)))
		}
	}
}
