package recall

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// packages are the part of the standard library that is indexed, without their tests.
const packages = "bufio container/heap container/list context encoding/base64 encoding/csv encoding/hex " +
	"errors flag io net/url os/signal path/filepath sort strings sync"

// A place is a range of lines, as `index search --json` gives one.
type place struct {
	Source string `json:"source"`
	Start  int    `json:"start_line"`
	End    int    `json:"end_line"`
}

func (p place) overlaps(answer place) bool {
	return strings.HasSuffix("/"+p.Source, "/"+answer.Source) && p.Start <= answer.End && answer.Start <= p.End
}

// copyCorpus fills dir, and returns the place of each FILE:DECLARATION with its comment. Go's parser finds them, not the chunker.
func copyCorpus(t *testing.T, dir string) map[string]place {
	places, src := map[string]place{}, filepath.Join(*goroot, "src")
	var files, bytes int
	for name := range strings.FieldsSeq(packages) {
		paths, err := filepath.Glob(filepath.Join(src, name, "*.go"))
		check(t, err)
		check(t, os.MkdirAll(filepath.Join(dir, name), 0o700))
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			source := name + "/" + filepath.Base(path)
			data, err := os.ReadFile(path)
			check(t, err)
			check(t, os.WriteFile(filepath.Join(dir, source), data, 0o600))
			addPlaces(t, places, source, data)
			files, bytes = files+1, bytes+len(data)
		}
	}
	t.Logf("corpus: %d files, %d bytes", files, bytes)
	return places
}

func addPlaces(t *testing.T, places map[string]place, source string, data []byte) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, source, data, parser.ParseComments)
	check(t, err)
	add := func(name string, doc *ast.CommentGroup, node ast.Node) {
		start := node.Pos()
		if doc != nil {
			start = doc.Pos()
		}
		places[source+":"+name] = place{source, positions.Position(start).Line, positions.Position(node.End()).Line}
	}
	for _, decl := range file.Decls {
		switch d := decl.(type) {
		case *ast.FuncDecl:
			add(receiver(d)+d.Name.Name, d.Doc, d)
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				switch s := spec.(type) {
				case *ast.TypeSpec:
					add(s.Name.Name, d.Doc, d)
				case *ast.ValueSpec:
					add(s.Names[0].Name, d.Doc, d)
				}
			}
		}
	}
}

func receiver(d *ast.FuncDecl) string {
	if d.Recv != nil {
		for node := range ast.Preorder(d.Recv.List[0].Type) {
			if name, ok := node.(*ast.Ident); ok {
				return name.Name + "."
			}
		}
	}
	return ""
}

type question struct {
	text    string
	answers []place
}

func readQuestions(t *testing.T, name string, places map[string]place) (questions []question) {
	data, err := os.ReadFile(name)
	check(t, err)
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		fields := strings.Split(line, "\t")
		q := question{text: fields[0]}
		for _, label := range fields[1:] {
			answer, ok := places[label]
			if !ok {
				t.Fatalf("%s: this version of Go has no %s", name, label)
			}
			q.answers = append(q.answers, answer)
		}
		questions = append(questions, q)
	}
	return questions
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
