package mask

import (
	"flag"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"

	"github.com/cordon/cordon/policy/credential"
	"github.com/cordon/cordon/sandbox"
)

var (
	seeds  = flag.Int("seeds", 3, "how many times the corpus is filled with random credentials")
	source = flag.String("source", "", "folders of real source to mask, with colons between")
)

var (
	filler   = regexp.MustCompile(`‹(?:([xabud])(\d+))?›`)
	labelled = regexp.MustCompile(`(?s)«(.*?)»`)
	// literal matches a label that is a URL's password, a whole string, or a line of a key.
	literal   = regexp.MustCompile(`:\[masked secret\]@|["']\[masked secret\]["']|^\s*\[masked secret\]\s*$`)
	alphabets = map[string]string{
		"d": "0123456789", "x": "0123456789abcdef", "u": "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ",
		"a": "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
		"b": "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz+/",
	}
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// corpus returns the labelled files by path.
func corpus(t testing.TB, seed int) map[string]string {
	archive, err := txtar.ParseFile("testdata/corpus.txtar")
	must(t, err)
	random, files := rand.New(rand.NewPCG(uint64(seed), 0)), map[string]string{}
	for _, f := range archive.Files {
		files[f.Name] = filler.ReplaceAllStringFunc(string(f.Data), func(mark string) string {
			parts := filler.FindStringSubmatch(mark)
			n, _ := strconv.Atoi(parts[2]) // none is zero
			filled := make([]byte, n)
			for i := range filled {
				filled[i] = alphabets[parts[1]][random.IntN(len(alphabets[parts[1]]))]
			}
			return string(filled)
		})
	}
	return files
}

func unlabelled(text string) string { return labelled.ReplaceAllString(text, "$1") }

// learn saves the files in a workspace, and returns what a session there would mask.
func learn(t testing.TB, files map[string]string, save func(string) string) *Set {
	root := t.TempDir()
	for path, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o700))
		must(t, os.WriteFile(filepath.Join(root, path), []byte(save(unlabelled(text))), 0o600))
	}
	workspace, err := sandbox.OpenWorkspace(root)
	must(t, err)
	values, err := workspace.SecretFiles()
	must(t, err)
	set := Variables(func(string) string { return "" })
	set.AddFiles(values)
	return set
}

func asIs(text string) string { return text }

// expectLabels fails on a credential that is missed, and on anything else that is masked.
func expectLabels(t *testing.T, path, got, text string) {
	t.Helper()
	lines := func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return r == '\r' || r == '\n' })
	}
	have, want := lines(got), lines(labelled.ReplaceAllString(text, fileLabel))
	if len(have) != len(want) {
		t.Fatalf("%s became\n%s", path, got)
	}
	for i := range want {
		if have[i] != want[i] {
			t.Errorf("%s:\n got %s\nwant %s", path, have[i], want[i])
		}
	}
}

func TestCorpus(t *testing.T) {
	credentials := 0
	for seed := range *seeds {
		files := corpus(t, seed)
		set := learn(t, files, asIs)
		for _, path := range []string{"web/.npmrc", "web/.yarnrc.yml"} {
			if values := set.Files()[path]; values != nil {
				t.Errorf("%s would be hidden, for %q", path, values)
			}
		}
		for path, text := range files {
			masked := set.Text(unlabelled(text))
			expectLabels(t, path, masked, text)
			expectLabels(t, path+", masked twice", set.Text(masked), text)
			for _, m := range labelled.FindAllStringSubmatch(text, -1) {
				// The log's credentials are in no secret file, and some need the text before them.
				if credentials++; path != "build.log" && !credential.Ordinary(m[1]) && set.Text("echo "+m[1]) != "echo "+fileLabel {
					t.Errorf("%s: %q is not masked where it stands alone", path, m[1])
				}
			}
		}
	}
	t.Logf("%d credentials in each of %d fillings", credentials / *seeds, *seeds)
}

func TestCorpusAsPeopleSaveIt(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			must(t, err)
			return encoded
		}
	}
	for name, form := range map[string]struct {
		lineEnd string
		save    func(string) string
	}{
		"CR":                 {"\r", asIs},
		"CRLF and BOM":       {"\r\n", func(text string) string { return "\ufeff" + text }},
		"UTF-16LE":           {"\r\n", utf16(unicode.LittleEndian)},
		"UTF-16BE":           {"\n", utf16(unicode.BigEndian)},
		"past the first MiB": {"\n", func(text string) string { return strings.Repeat(" ", 1<<20) + "\n" + text }},
	} {
		files := corpus(t, 0)
		for path, text := range files {
			files[path] = strings.ReplaceAll(text, "\n", form.lineEnd)
		}
		set := learn(t, files, form.save)
		for path, text := range files {
			expectLabels(t, name+": "+path, set.Text(unlabelled(text)), text)
		}
	}
}

func TestCorpusInChunks(t *testing.T) {
	files, random := corpus(t, 0), rand.New(rand.NewPCG(1, 2))
	set := learn(t, files, asIs)
	for path, text := range files {
		for _, most := range []int{1, 7, 300} {
			var got strings.Builder
			w := set.Writer(&got)
			for rest := unlabelled(text); rest != ""; {
				n := 1 + random.IntN(min(len(rest), most))
				_, _ = io.WriteString(w, rest[:n])
				rest = rest[n:]
			}
			w.Flush(false)
			// Only the start of a token's public prefix may stand before its label.
			want, have := strings.Split(labelled.ReplaceAllString(text, fileLabel), fileLabel), strings.Split(got.String(), fileLabel)
			for i := range want {
				if len(have) != len(want) || !strings.HasPrefix(have[i], want[i]) || !startsPrefix(have[i][len(want[i]):]) {
					t.Fatalf("%s in chunks of up to %d became\n%s", path, most, got.String())
				}
			}
		}
	}
}

func startsPrefix(text string) bool {
	for _, finders := range prefixes().finders {
		for _, f := range finders {
			if strings.HasPrefix(f.prefix, text) {
				return true
			}
		}
	}
	return false
}

// TestRealSource masks other people's code with the corpus's secrets known, and lists each line that changes.
// Source does hold example credentials, so it fails only where a label takes the place of a name in code.
func TestRealSource(t *testing.T) {
	if *source == "" {
		*source = "../../../traces:../../../agents"
	}
	set := learn(t, corpus(t, 0), asIs)
	var files, size, changed int
	for dir := range strings.SplitSeq(*source, ":") {
		must(t, filepath.WalkDir(dir+"/", func(path string, e fs.DirEntry, err error) error {
			if err != nil || !e.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(path)
			text := string(data)
			if strings.Contains(text, "\x00") {
				return err
			}
			files, size = files+1, size+len(text)
			masked := set.Text(text)
			if masked == text {
				return err
			}
			for line := range strings.Lines(masked) {
				if !strings.Contains(line, fileLabel) || strings.Contains(text, line) {
					continue
				}
				if changed++; literal.MatchString(line) {
					t.Logf("%s: %.200q", path, line)
				} else {
					t.Errorf("%s: a name is masked: %.200q", path, line)
				}
			}
			return err
		}))
	}
	t.Logf("%d lines changed in %d files of %d MB", changed, files, size/1e6)
}
