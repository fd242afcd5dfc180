package files

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/cordon/cordon/policy/linediff"
)

const maxPlacesNamed = 10

// view is a file as read_file shows it, with LF endings, and the way back to its bytes.
type view struct {
	raw, text string
	breaks    []int // where text has a newline
	returns   []int // those of breaks that are CRLF in raw
	onlyAtEnd bool  // the match is the last line, which has no newline
}

func newView(raw string) view {
	v := view{raw: raw, text: strings.ReplaceAll(raw, "\r\n", "\n")}
	if len(v.text) == len(raw) {
		return v
	}
	for i := range len(raw) {
		if raw[i] != '\n' {
			continue
		}
		if i > 0 && raw[i-1] == '\r' {
			v.returns = append(v.returns, i-1-len(v.returns))
		}
		v.breaks = append(v.breaks, i-len(v.returns))
	}
	return v
}

func (v view) rawOffset(at int) int {
	before, _ := slices.BinarySearch(v.returns, at)
	return at + before
}

// put writes what replaces text[start:end]. Each new line ends as the one that it
// replaces did, and any further ones as the last of those.
func (v view) put(b *strings.Builder, start, end int, replacement string) {
	if len(v.returns) == 0 {
		b.WriteString(replacement)
		return
	}
	i, _ := slices.BinarySearch(v.breaks, start)
	i = min(i, len(v.breaks)-1)
	for line := range strings.Lines(replacement) {
		_, crlf := slices.BinarySearch(v.returns, v.breaks[i])
		if body, ended := strings.CutSuffix(line, "\n"); ended && crlf && !strings.HasSuffix(body, "\r") {
			line = body + "\r\n"
		}
		b.WriteString(line)
		if i+1 < len(v.breaks) && v.breaks[i+1] < end {
			i++
		}
	}
}

// replace rewrites only the lines in which from and to differ, at each place.
func (v view) replace(places []int, from, to string) string {
	edits := []udiff.Edit{{End: len(from), New: to}}
	if len(v.returns) > 0 {
		edits = linediff.Edits(from, to)
	}
	var b strings.Builder
	copied := 0
	for _, at := range places {
		for _, e := range edits {
			b.WriteString(v.raw[copied:v.rawOffset(at+e.Start)])
			v.put(&b, at+e.Start, at+e.End, e.New)
			copied = v.rawOffset(at + e.End)
		}
	}
	return b.String() + v.raw[copied:]
}

// edit returns content with from replaced by to, and says where.
func edit(content, from, to string, all bool) (edited, where string, err error) {
	switch from {
	case "":
		return "", "", errors.New("old is empty: give the text to replace, or use write_file to set the whole content")
	case to:
		return "", "", errors.New("old and new are the same, so there is nothing to change")
	}
	v, from, to := align(content, from, to)
	places := v.find(from, all)
	switch {
	case len(places) == 0:
		return "", "", fmt.Errorf("old was not found; %s", whyMissing(v.text, from))
	case len(places) > 1 && !all:
		return "", "", fmt.Errorf("old matches %s, at %s; add surrounding lines to make it unique, or set replace_all",
			count(max(strings.Count(v.text, from), len(places)), "time"), v.lineNumbers(places))
	case len(content)+len(places)*(len(to)-len(from)) > maxChangeBytes:
		return "", "", errTooLarge
	}
	return v.replace(places, from, to), count(len(places), "replacement") + ", at " + v.lineNumbers(places), nil
}

// align makes up for what a model cannot see: line endings, and a missing final newline.
func align(body, from, to string) (v view, alignedFrom, alignedTo string) {
	if strings.Contains(from, "\r") {
		if strings.Contains(body, from) {
			return view{raw: body, text: body}, from, to // endings that are spelt out are meant
		}
		from, to = strings.ReplaceAll(from, "\r\n", "\n"), strings.ReplaceAll(to, "\r\n", "\n")
	}
	v = newView(body)
	last, ended := strings.CutSuffix(from, "\n")
	if ended && last != "" && !strings.HasSuffix(last, "\n") && strings.HasSuffix(v.text, last) && !strings.Contains(v.text, from) {
		v.onlyAtEnd = true
		return v, last, strings.TrimSuffix(to, "\n")
	}
	return v, from, to
}

// find returns where s starts. Overlapping matches make an edit ambiguous, but cannot all be replaced.
func (v view) find(s string, all bool) (places []int) {
	if v.onlyAtEnd {
		return []int{len(v.text) - len(s)}
	}
	step := 1
	if all {
		step = len(s)
	}
	for at := 0; all || len(places) <= maxPlacesNamed; at += step {
		n := strings.Index(v.text[at:], s)
		if n < 0 {
			break
		}
		at += n
		places = append(places, at)
	}
	return places
}

func (v view) lineNumbers(places []int) string {
	var numbers []string
	for _, at := range places[:min(len(places), maxPlacesNamed)] {
		numbers = append(numbers, strconv.Itoa(1+strings.Count(v.text[:at], "\n")))
	}
	if numbers = slices.Compact(numbers); len(places) > maxPlacesNamed {
		numbers = append(numbers, "…")
	}
	if len(numbers) == 1 {
		return "line " + numbers[0]
	}
	return "lines " + strings.Join(numbers, ", ")
}
