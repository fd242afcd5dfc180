package revert

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1" //nolint:gosec // git names contents by it
	"encoding/ascii85"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/cordon/cordon/policy/linediff"
)

const (
	linkMode     = "120000"
	contextLines = 3
)

// side is a path before or after, as git sees it. With no mode, there is nothing.
type side struct{ mode, text string }

// patch follows "Generating patch text with -p" in git-diff(1).
func patch(path string, from, to side) string {
	if from == to {
		return ""
	}
	a, b := quoted("a/"+path), quoted("b/"+path)
	header := "diff --git " + a + " " + b + "\n"
	switch {
	case from.mode == "":
		a, header = "/dev/null", header+"new file mode "+to.mode+"\n"
	case to.mode == "":
		b, header = "/dev/null", header+"deleted file mode "+from.mode+"\n"
	case (from.mode == linkMode) != (to.mode == linkMode):
		return patch(path, from, side{}) + patch(path, side{}, to)
	case from.mode != to.mode:
		header += "old mode " + from.mode + "\nnew mode " + to.mode + "\n"
	}
	if isBinary(from.text) || isBinary(to.text) {
		return header + "index " + from.id() + ".." + to.id() + "\nGIT binary patch\n" + literal(to.text) + literal(from.text)
	}
	// The edits are sorted and within the text, so there is no error.
	hunks, _ := udiff.ToUnified(label(a), label(b), from.text, linediff.Edits(from.text, to.text), contextLines)
	return header + hunks
}

func (s side) id() string {
	if s.mode == "" {
		return strings.Repeat("0", 2*sha1.Size)
	}
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(s.text), s.text))) //nolint:gosec // as above
}

// label ends a name that holds a space with a tab, as git does.
func label(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}

func quoted(name string) string {
	var b strings.Builder
	for _, c := range []byte(name) {
		if c < ' ' || c == 0x7f || c == '"' || c == '\\' {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	if b.Len() == len(name) {
		return name
	}
	return `"` + b.String() + `"`
}

// literal writes contents deflated, in git's base 85: each line has a letter for its length, then up to 52 bytes.
func literal(contents string) string {
	const (
		lengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
		digits  = "0123456789" + lengths + "!#$%&()*+-;<=>?@^_`{|}~"
	)
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write([]byte(contents)) // A buffer takes every write.
	_ = w.Close()
	out := fmt.Appendf(nil, "literal %d\n", len(contents))
	for line := range slices.Chunk(packed.Bytes(), len(lengths)) {
		out = append(out, lengths[len(line)-1])
		for part := range slices.Chunk(line, 4) {
			var group [4]byte
			copy(group[:], part)
			encoded := [5]byte{'!', '!', '!', '!', '!'}
			if group != [4]byte{} { // which ascii85 would shorten to one letter
				ascii85.Encode(encoded[:], group[:])
			}
			for _, c := range encoded {
				out = append(out, digits[c-'!'])
			}
		}
		out = append(out, '\n')
	}
	return string(out) + "\n"
}
