package undo

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/aymanbagabas/go-udiff"
	"github.com/sergi/go-diff/diffmatchpatch"
)

const (
	// maxText is the largest file that is compared line by line.
	maxText = 64 << 20
	// maxSearch ends the search for the smallest diff. A coarser one is still exact, but overlaps more.
	maxSearch = 10 * time.Second
	// firstSymbol lies past the surrogates, which do not survive in a string.
	firstSymbol = 0xE000
)

func isBinary(content string) bool { return strings.Contains(content, "\x00") }

// merge applies to base both the edits that make ours and those that make theirs.
func merge(base, ours, theirs string) (string, bool) {
	x, y := lineEdits(base, ours), lineEdits(base, theirs)
	if collide(x, y) {
		return "", false
	}
	edits, ok := udiff.Merge(x, y)
	merged, err := udiff.Apply(base, edits)
	return merged, ok && err == nil
}

// collide is stricter than udiff.Merge, which splits overlapping edits and picks an order for two insertions.
func collide(x, y []udiff.Edit) bool {
	all := slices.Concat(x, y)
	udiff.SortEdits(all)
	all = slices.Compact(all)
	for i := 1; i < len(all); i++ {
		a, b := all[i-1], all[i]
		joinsLines := a.New != "" && !strings.HasSuffix(a.New, "\n")
		if b.Start < a.End || a.Start == b.End || joinsLines {
			return true
		}
	}
	return false
}

// lineEdits returns edits of whole lines, with an unchanged line between any two. udiff.Lines
// gives up after some hundred changed lines, and would then claim lines that nobody touched.
func lineEdits(from, to string) []udiff.Edit {
	a, b := number(from, to)
	differ := diffmatchpatch.New()
	differ.DiffTimeout = maxSearch
	var edits []udiff.Edit
	var i, j, doneA, doneB int
	replaceUpTo := func(endA, endB int) {
		if from[doneA:endA] != to[doneB:endB] {
			edits = append(edits, udiff.Edit{Start: doneA, End: endA, New: to[doneB:endB]})
		}
	}
	for _, part := range differ.DiffMainRunes(a.symbols, b.symbols, false) {
		for range part.Text {
			if part.Type == diffmatchpatch.DiffEqual {
				replaceUpTo(a.lines[i].start, b.lines[j].start)
				doneA, doneB = a.lines[i].end, b.lines[j].end
			}
			if part.Type != diffmatchpatch.DiffInsert {
				i++
			}
			if part.Type != diffmatchpatch.DiffDelete {
				j++
			}
		}
	}
	replaceUpTo(len(from), len(to))
	return edits
}

// numbered holds the lines of a text that the other text has too. The rest cannot match, and only slow the search.
type numbered struct {
	symbols []rune
	lines   []extent
}

type extent struct{ start, end int }

func number(from, to string) (a, b numbered) {
	symbols := map[string]rune{}
	for line := range strings.Lines(from) {
		symbols[line] = 0
	}
	next := rune(firstSymbol)
	for line := range strings.Lines(to) {
		if symbol, shared := symbols[line]; shared && symbol == 0 && next <= unicode.MaxRune {
			symbols[line] = next
			next++
		}
	}
	return sharedLines(from, symbols), sharedLines(to, symbols)
}

func sharedLines(text string, symbols map[string]rune) (n numbered) {
	at := 0
	for line := range strings.Lines(text) {
		if symbol := symbols[line]; symbol != 0 {
			n.symbols, n.lines = append(n.symbols, symbol), append(n.lines, extent{at, at + len(line)})
		}
		at += len(line)
	}
	return n
}
