// Package linediff finds the lines in which two texts differ. It hides the choice of algorithm, and touches no file.
package linediff

import (
	"strings"
	"time"
	"unicode"

	"github.com/aymanbagabas/go-udiff"
	"github.com/sergi/go-diff/diffmatchpatch"
)

const (
	// maxSearch ends the search for the smallest diff. A coarser one is still exact, but overlaps more.
	maxSearch = 10 * time.Second
	// firstSymbol lies past the surrogates, which do not survive in a string.
	firstSymbol = 0xE000
)

// Edits returns edits of whole lines, with an unchanged line between any two. udiff.Lines
// gives up after some hundred changed lines, and would then claim lines that nobody touched.
func Edits(from, to string) []udiff.Edit {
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
