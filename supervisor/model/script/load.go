package script

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/cordon/cordon/policy/text"
	"github.com/cordon/cordon/supervisor/model"
)

const (
	maxScriptBytes = 16 << 20
	maxDepth       = 100
)

// Load reads a script. An error names the file and, where there is one, the line.
func Load(path string) (model.Model, error) {
	text, err := read(path)
	if err != nil {
		return nil, fmt.Errorf("reading the script: %w", err)
	}
	runs, err := parse(text)
	if err != nil {
		return nil, locate(path, err)
	}
	return &player{path: path, runs: runs}, nil
}

func read(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(text.NewReader(f), maxScriptBytes+1))
	if len(data) > maxScriptBytes {
		return "", fmt.Errorf("%s is larger than %d MiB", path, maxScriptBytes>>20)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n"), err
}

func parse(text string) ([]run, error) {
	tokens := lexer.Tokenize(text)
	if err := checkDepth(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, err
	}
	var bodies []ast.Node
	for _, doc := range file.Docs {
		if doc.Body != nil {
			bodies = append(bodies, doc.Body)
		}
	}
	switch len(bodies) {
	case 0:
		return nil, errors.New("the script is empty; it needs version and runs")
	case 1:
		return parseRuns(bodies[0])
	}
	return nil, errorAt(bodies[1], "a script is one YAML document, and this is a second")
}

// checkDepth runs before the parser, whose memory grows with the square of the
// depth. Nesting by indentation needs no check: the file grows just as fast.
func checkDepth(tokens token.Tokens) error {
	var brackets, dashes int
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType:
			dashes++
		default:
			dashes = 0
		}
		if brackets+dashes > maxDepth {
			return &lineError{t.Position.Line, fmt.Sprintf("nested more than %d levels deep", maxDepth)}
		}
	}
	return nil
}

// A lineError is a fault that the YAML parser does not report.
type lineError struct {
	line    int
	message string
}

func (e *lineError) Error() string { return e.message }

func errorAt(n ast.Node, message string) error {
	return &lineError{lineOf(n), message}
}

func lineOf(n ast.Node) int { return n.GetToken().Position.Line }

func locate(path string, err error) error {
	if e, ok := errors.AsType[*lineError](err); ok {
		return fmt.Errorf("%s:%d: %w", path, e.line, err)
	}
	if e, ok := errors.AsType[yaml.Error](err); ok && e.GetToken() != nil {
		return fmt.Errorf("%s:%d: %s", path, e.GetToken().Position.Line, e.GetMessage())
	}
	return fmt.Errorf("%s: %w", path, err)
}
