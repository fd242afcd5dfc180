package compat

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// outputFormats match a test's line in a runner's output.
var outputFormats = map[string]*regexp.Regexp{
	"go":    regexp.MustCompile(`(?m)^\s*--- (?P<outcome>PASS|FAIL|SKIP): (?P<name>\S+)`),
	"cargo": regexp.MustCompile(`(?m)^test (?P<name>.+) \.\.\. (?P<outcome>ok|FAILED|ignored)`),
	"tap":   regexp.MustCompile(`(?m)^(?P<outcome>ok|not ok) \d+ (?P<name>.*)`),
}

// outcomeWords gives the runners' words, and JUnit's elements, one spelling.
var outcomeWords = map[string]string{
	"PASS": "pass", "ok": "pass",
	"FAIL": "fail", "FAILED": "fail", "not ok": "fail", "failure": "fail", "error": "fail",
	"SKIP": "skip", "ignored": "skip", "skipped": "skip",
}

// outcomes holds what became of the tests of each name, sorted. Names can repeat.
type outcomes map[string][]string

func (o outcomes) add(name, outcome string) {
	o[name] = append(o[name], outcome)
	slices.Sort(o[name])
}

func (o outcomes) count(outcome string) (n int) {
	for _, each := range slices.Concat(slices.Collect(maps.Values(o))...) {
		if each == outcome {
			n++
		}
	}
	return n
}

// differences describes each test that ended otherwise than in bare, or that only one side ran.
func (o outcomes) differences(bare outcomes) (lines []string) {
	both := outcomes{}
	maps.Copy(both, bare)
	maps.Copy(both, o)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if !slices.Equal(o[name], bare[name]) {
			lines = append(lines, fmt.Sprintf("%s: %v, bare %v", name, o[name], bare[name]))
		}
	}
	return lines
}

func readOutcomes(t *testing.T, results, output, dir string) outcomes {
	read := outcomes{}
	if format := outputFormats[results]; format != nil {
		for _, match := range format.FindAllStringSubmatch(output, -1) {
			read.add(match[format.SubexpIndex("name")], outcomeWords[match[format.SubexpIndex("outcome")]])
		}
		return read
	}
	files, err := filepath.Glob(filepath.Join(dir, results))
	must(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		must(t, read.addJUnit(text))
	}
	return read
}

func (o outcomes) addJUnit(text []byte) error {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		start, ok := token.(xml.StartElement)
		if !ok || start.Name.Local != "testcase" {
			continue
		}
		var test struct {
			Class    string                       `xml:"classname,attr"`
			Name     string                       `xml:"name,attr"`
			Children []struct{ XMLName xml.Name } `xml:",any"`
		}
		if err := decoder.DecodeElement(&test, &start); err != nil {
			return err
		}
		outcome := "pass"
		for _, child := range test.Children {
			if word := outcomeWords[child.XMLName.Local]; word != "" {
				outcome = word
			}
		}
		o.add(strings.TrimSpace(test.Class+" "+test.Name), outcome)
	}
}
