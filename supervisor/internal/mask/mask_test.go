package mask

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

const short, long = "sk-test-1234", "sk-test-1234-and-more"

func testSet() *Set {
	env := map[string]string{"OPENAI_API_KEY": short + "\n", "GEMINI_API_KEY": long, "OLLAMA_API_KEY": "ollama"}
	return ProviderKeys(func(name string) string { return env[name] })
}

func TestText(t *testing.T) {
	got := testSet().Text("ollama " + short + " " + long)
	if want := "ollama [masked OPENAI_API_KEY] [masked GEMINI_API_KEY]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAllReachesEveryFieldAndLeavesTheOriginal(t *testing.T) {
	type inner struct{ Text string }
	type outer struct {
		List    []inner
		Pointer *inner
		Boxed   any
		Raw     json.RawMessage
	}
	original := outer{[]inner{{short}}, &inner{short}, inner{short}, json.RawMessage(`{"a\"":["\u0073k-test-1234", 1.50]}`)}
	before, _ := json.Marshal(original)
	masked, err := json.Marshal(All(testSet(), original))
	if err != nil || strings.Count(string(masked), "[masked OPENAI_API_KEY]") != 4 || !strings.Contains(string(masked), "1.50") {
		t.Errorf("masked: %s, %v", masked, err)
	}
	if after, _ := json.Marshal(original); string(after) != string(before) {
		t.Errorf("the original became %s", after)
	}
}

func TestError(t *testing.T) {
	err := testSet().Error(fmt.Errorf("bad key %s: %w", short, io.EOF))
	if strings.Contains(err.Error(), short) || !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func TestWriterDoesNotDependOnChunks(t *testing.T) {
	set, random := testSet(), rand.New(rand.NewPCG(1, 2))
	pieces := []string{short, long, "sk-", "x", "-and-", strings.Repeat("y", 30)}
	for range 2000 {
		var text, got strings.Builder
		for range random.IntN(8) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		w := set.Writer(&got)
		for rest := text.String(); rest != ""; {
			n := 1 + random.IntN(min(len(rest), 40))
			if _, err := io.WriteString(w, rest[:n]); err != nil {
				t.Fatal(err)
			}
			rest = rest[n:]
		}
		w.Flush()
		if want := set.Text(text.String()); got.String() != want {
			t.Fatalf("got %q, want %q", got.String(), want)
		}
	}
}
