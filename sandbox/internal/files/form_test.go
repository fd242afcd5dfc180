package files

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cordon/cordon/policy/text"
)

func TestWriteKeepsLineEndsAndEncoding(t *testing.T) {
	for _, c := range [][3]string{ // before, content, after
		{bom + "a\r\nb\r\n", "a\nc\nd\n", bom + "a\r\nc\r\nd\r\n"},
		{bom + "a\r\n", bom + "b\r\nc\n", bom + "b\r\nc\r\n"},
		{bom + "a\n", "", bom},
		{"a\r\nb\nc\r\nd\n", "a\nb\nnew\nc\nD\n", "a\r\nb\nnew\r\nc\r\nD\n"},
		{"a\r\nb\n", "a\nb\r\n", "a\nb\r\n"},
		{"a\rb\r", "a\nc\n", "a\rc\r"},
		{"a\n", "b\r\n", "b\r\n"},
		{"", "é\n", "é\n"},
		{"\xff\xfea\x00\r\x00\n\x00", "é\n", "\xff\xfe\xe9\x00\r\x00\n\x00"},
		{"\xfe\xff\x00a", "😀\n", "\xfe\xff\xd8=\xde\x00\x00\n"},
		{"Gr\xf6\xdfe\r\n", "size\n", "size\r\n"},
		{"\x00\xff\r\n", "é\n", "é\n"},
	} {
		d := newFolder(t, "f", c[0])
		d.says(t, op{Tool: "write_file", Path: "f", Content: c[1]}, false, "Wrote")
		d.holds(t, "f", c[2])
	}
	d := newFolder(t, "f", "a\r\n")
	d.says(t, op{Tool: "write_file", Path: "f", Content: "a\n"}, false, "nothing changed; it keeps its CRLF")
}

func TestLinesThatStayKeepTheirEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var before, content strings.Builder
	var stay []string
	for i := range 5000 {
		line := fmt.Sprint("<", i, ">", []string{"\n", "\r\n"}[random.IntN(2)])
		before.WriteString(line)
		switch random.IntN(6) {
		case 0:
		case 1:
			fmt.Fprintln(&content, "new", i)
			fallthrough
		default:
			fmt.Fprint(&content, "<", i, ">\n")
			stay = append(stay, line)
		}
	}
	rest := textFile{body: before.String()}.replacedBy(content.String())
	if strings.ReplaceAll(rest, "\r", "") != content.String() {
		t.Fatal("the text is not what was sent")
	}
	for _, line := range stay {
		var found bool
		if _, rest, found = strings.Cut(rest, line); !found {
			t.Fatalf("%q has lost its end", line)
		}
	}
}

func TestEncodingsAreNeverMixed(t *testing.T) {
	for _, c := range [][2]string{ // content, cause
		{"a Gr\xf6\xdfe\n", "not UTF-8"},
		{"\xff\xfea\x00\x00\xd8b\x00", "not valid UTF-16"},
		{"\xff\xfea\x00b", "not valid UTF-16"},
	} {
		d := newFolder(t, "f", c[0])
		d.says(t, op{Tool: "edit_file", Path: "f", Old: "a", New: "Größe"}, true, c[1])
		d.says(t, op{Tool: "write_file", Path: "f", Content: "a Gr\uFFFDe\n", Preview: true}, true, c[1])
		d.holds(t, "f", c[0])
	}
	d := newFolder(t, "bare", "a\x00b\x00", "stray", "é 1 \xff")
	d.says(t, op{Tool: "edit_file", Path: "bare", Old: "a", New: "cd"}, true, "no byte order mark")
	d.says(t, op{Tool: "edit_file", Path: "stray", Old: "é 1", New: "é 2"}, false, "Edited")
	d.holds(t, "stray", "é 2 \xff")
}

func TestUTF16IsText(t *testing.T) {
	padding := strings.Repeat("padding\r\n", 30000) // past the first buffer of a search
	for _, e := range []text.Encoding{text.UTF16LE, text.UTF16BE} {
		d := newFolder(t, "f", e.Encode("Größe\r\n"+padding+"Größe 😀\r\n"))
		d.says(t, op{Tool: "read_file", Path: "f", Limit: 2}, false, "1\tGröße\n2\tpadding\n")
		d.gives(t, op{Tool: "grep", Pattern: "^Größe"}, "f:1:Größe\nf:30002:Größe 😀\n")
		edit := op{Tool: "edit_file", Path: "f", Old: " 😀\n", New: "\nend\n", Preview: true}
		if res := d.do(t, edit); !strings.HasSuffix(res.Diff, "-Größe 😀\r\n+Größe\r\n+end\r\n") {
			t.Errorf("preview %+v", res)
		}
		edit.Preview = false
		d.says(t, edit, false, "line 30002")
		d.holds(t, "f", e.Encode("Größe\r\n"+padding+"Größe\r\nend\r\n"))
	}
}
