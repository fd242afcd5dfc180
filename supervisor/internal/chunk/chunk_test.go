package chunk

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

func split(t *testing.T, name, text string) []Chunk {
	t.Helper()
	chunks, err := Split(name, []byte(text))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return chunks
}

func TestCutsAtHeadingsAndDeclarations(t *testing.T) {
	body := strings.Repeat("        total = total + 1\n", 30)
	for _, c := range []struct{ name, text, want string }{
		{"a.go", "// A adds.\nfunc A() {\n\tx()\n\n\ty()\n}\n\n// Get gets.\nfunc (s *Set[T]) Get() {\n}\ntype B int\n", "1-6 A|8-10 Set.Get|11-11 B"},
		{"a.py", "@cached\ndef one():\n    pass\nasync def two():\n    pass\n", "1-3 one|4-5 two"},
		{"b.py", "class Cart(Base):\n    def add(self):\n" + body + "\n    def drop(self):\n" + body, "1-32 Cart add|34-64 Cart drop"},
		{"A.java", "public class Cart {\n    /**\n     * Adds.\n     */\n    public int add(int n) {\n" + body + "    }\n\n    void drop() {\n" + body + "    }\n}\n", "1-36 Cart add|38-70 Cart drop"},
		{"a.c", "static int *first(void)\n{\n\treturn 0;\n}\n\nvoid second(int n) {\n}\n", "1-4 first|6-7 second"},
		{"a.rs", "pub(crate) fn one() {\n}\n\npub struct Two {\n}\n", "1-2 one|4-5 Two"},
		{"a.ts", "export const one = () => {\n};\n\nexport default async function two() {\n}\n", "1-2 one|4-5 two"},
		{"A.MD", "# Top\n\n## C#\ntext\n```sh\n# no heading\n```\n## Two ##\nmore\n", "1-7 Top > C#|8-9 Top > Two"},
		{"a.rst", "One\n===\ntext\n\nTwo\n~~~\nmore\n", "1-3 One|5-7 One > Two"},
		{"a.html", "<title>T</title>\n<script>\nx()\n</script><h1>One</h1>\n<p>a</p>\n<h2\nid=x>T<b>wo</b></h2>\n<p>b", "1-5 One|7-8 One > Two"},
		{"empty.md", "\n \n", ""},
	} {
		chunks := split(t, c.name, c.text)
		var got []string
		for _, chunk := range chunks {
			got = append(got, fmt.Sprintf("%d-%d %s", chunk.Start, chunk.End, chunk.Title))
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(c.text)
		for _, saved := range []string{"\ufeff" + strings.ReplaceAll(c.text, "\n", "\r\n"), strings.ReplaceAll(c.text, "\n", "\r"), wide} {
			if other := split(t, c.name, saved); !slices.Equal(other, chunks) {
				t.Errorf("%s saved as %.20q: got %v", c.name, saved, other)
			}
		}
	}
}

func TestKeepsOnlyWhatAPageShows(t *testing.T) {
	got := split(t, "a.htm", "<style>p{}</style><nav>menu</nav><!-- note --><table><tr><td>café<td>A&amp;<i>B</i></table>")
	if len(got) != 1 || got[0].Text != "café A&B" {
		t.Errorf("got %+v", got)
	}
}

func TestNamesWhatItCannotRead(t *testing.T) {
	for _, c := range []struct{ name, data, want string }{
		{"a.txt", "%PDF-1.7\n", "PDF"},
		{"a.DOCX", "PK\x03\x04\x00", "Word document"},
		{"a.png", "\x89PNG\r\n\x1a\n\x00", "image/png"},
		{"a.rtf", `{\rtf1 a}`, "RTF"},
		{"a.go", "text\x00", "binary data"},
	} {
		_, err := Split(c.name, []byte(c.data))
		if e, ok := errors.AsType[*FormatError](err); !ok || e.Format != c.want {
			t.Errorf("%s: got %v, want %s", c.name, err, c.want)
		}
	}
}

func TestLosesNoLetterAndKeepsLines(t *testing.T) {
	pieces := []string{"\n", "\n", "\n\n", " ", "\t", "\u00a0", "# h", "```", "===", "}", "func f() {", "class C:", "é", "<h1>", "</h2>", "<p>",
		strings.Repeat("語", 500), strings.Repeat("word ", 100), strings.Repeat(" ", 1300)}
	letters := func(text string) string {
		return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !inWord(r) }), "")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var text string
		for range random.IntN(60) {
			text += pieces[random.IntN(len(pieces))]
		}
		lines := strings.Split(text, "\n")
		for _, name := range []string{"a.md", "a.go", "a.html"} {
			var all string
			for _, c := range split(t, name, text) {
				all += c.Text
				source := strings.Join(lines[c.Start-1:c.End], "\n")
				if len(c.Text) > maxBytes || !utf8.ValidString(c.Text+c.Title) || name != "a.html" && !strings.Contains(letters(source), letters(c.Text)) {
					t.Fatalf("%s: bad chunk %+v of %q", name, c, text)
				}
			}
			if name != "a.html" && letters(all) != letters(text) {
				t.Fatalf("%s: letters lost from %q", name, text)
			}
		}
	}
}

func TestSubjectAndPassage(t *testing.T) {
	c := split(t, "a.go", "// Waits until\n// done. Never fails.\nfunc waitAll() {\n}\n")[0]
	if got := Words(c.Subject("x/a.go")); got != "x a go wait all waitall waits until done" {
		t.Errorf("subject %q", got)
	}
	if got := c.Passage("x/a.go"); got != "x a wait all \n Waits until done. Never fails. func waitAll()" {
		t.Errorf("passage %q", got)
	}
}

func TestExplained(t *testing.T) {
	for _, c := range []struct {
		source, text string
		want         bool
	}{
		{"a.MD", "text", true},
		{"https://example.com/a.php", "text", true},
		{"a.go", "// F waits.\nfunc F() {}", true},
		{"a.py", "def f():\n    '''Waits.'''", true},
		{"a.go", "func F() {\n\t// later\n}", false},
	} {
		if got := (Chunk{Text: c.text}).Explained(c.source); got != c.want {
			t.Errorf("%s %q: got %t", c.source, c.text, got)
		}
	}
}

func TestWords(t *testing.T) {
	for text, want := range map[string]string{
		"parseHTTPHeader2()": "parse http header 2 parsehttpheader2",
		"MAX_SIZE, __init__": "max size maxsize init",
		"allURLs":            "all urls allurls",
		"Cafe\u0301 x-y":     "café x y",
		"検索する":               "検 検索 索 索す す する る",
	} {
		if got := Words(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestMatchHoldsNoOperatorOfTheQuestion(t *testing.T) {
	for question, want := range map[string]string{
		`Where is "retry" NEAR(retry*) title:x`: `"retry" OR "near" OR "title" OR "x"`,
		"to be":                                 `"to" OR "be"`,
		`"*-_`:                                  "",
	} {
		if got := Match(question); got != want {
			t.Errorf("%q: got %s, want %s", question, got, want)
		}
	}
}

// BenchmarkSplit shows whether a shape of input costs more for each byte as it grows.
func BenchmarkSplit(b *testing.B) {
	for name, unit := range map[string]string{"line.js": "a", "blank.md": "\n", "code.go": "func f() {\n\tg()\n}\n", "headings.html": "<h1>a</h1>", "ends.html": "<p>a</h1>"} {
		for _, size := range []int{1 << 18, 1 << 21} {
			data := []byte(strings.Repeat(unit, size/len(unit)))
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					_, _ = Split(name, data)
				}
			})
		}
	}
}
