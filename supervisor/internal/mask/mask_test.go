package mask

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const short, long = "sk-test-1234", "sk-test-1234-and-more"

func testSet() *Set {
	env := map[string]string{"OPENAI_API_KEY": short + "\n", "GEMINI_API_KEY": long, "OLLAMA_API_KEY": "ollama"}
	return Variables(func(name string) string { return env[name] })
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
		w.Flush(false)
		if want := set.Text(text.String()); got.String() != want {
			t.Fatalf("got %q, want %q", got.String(), want)
		}
	}
}

func TestOverlapsAndRepeatedMasking(t *testing.T) {
	set := Variables(func(string) string { return "" })
	set.Add([]string{"a1b2c3d4", "c3d4e5f6", "secret]"})
	set.Add([]string{"later-value"})
	got := set.Text(set.Text("1 a1b2c3d4e5f6 2 secret] 3 later-value a1b2c3d"))
	if want := "1 [masked secret] 2 [masked secret] 3 [masked secret] a1b2c3d"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCutText(t *testing.T) {
	var got strings.Builder
	w := testSet().Writer(&got)
	_, _ = io.WriteString(w, "key "+short[:9])
	w.Flush(true)
	for _, text := range []string{got.String(), testSet().Cut("key "+short[3:], false)} {
		if !strings.HasPrefix(text, "key [masked ") || strings.Contains(text, "test") {
			t.Errorf("got %q", text)
		}
	}
}

func TestANamedWordIsMaskedAloneAndSparesLongerWords(t *testing.T) {
	env := map[string]string{"PGPASSWORD": "postgres", "DB_PASS": "root", "STAGE": "dev"}
	got := Variables(func(name string) string { return env[name] }, "PGPASSWORD", "DB_PASS", "STAGE").Text("postgres postgresql /root DB_PASS=root dev")
	if want := "[masked PGPASSWORD] postgresql /root DB_PASS=[masked DB_PASS] dev"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryFormatCompiles(t *testing.T) {
	for _, f := range slices.Concat(gitleaksFormats, ownFormats) {
		if _, err := regexp.Compile(f.pattern); err != nil {
			t.Errorf("%s: %v", f.name, err)
		}
	}
}

func TestARunOfPrefixesHidesNoToken(t *testing.T) {
	const body = "R8cTq2LmZ47vXb91KdPwH5sYe30NfGu6JaVo"
	got := testSet().Text(strings.Repeat("sk-", 2*maxTries) + "ghp_" + body + " next")
	if strings.Contains(got, body) || !strings.HasSuffix(got, fileLabel+" next") {
		t.Errorf("got %q", got)
	}
}

func TestAPromptIsNotHeldBack(t *testing.T) {
	for _, prompt := range []string{"starting", "server started", "Continue? [y/N] ", "path"} {
		var got strings.Builder
		if _, _ = io.WriteString(Variables(func(string) string { return "" }).Writer(&got), prompt); got.String() != prompt {
			t.Errorf("%q came out as %q", prompt, got.String())
		}
	}
}

func BenchmarkText(b *testing.B) {
	text := strings.Repeat("ok  \texample.com/pkg/a1b2c3\t0.012s\n", 1<<15)
	for _, n := range []int{0, 10, 10000} {
		set, random := testSet(), rand.New(rand.NewPCG(1, 2))
		values := make([]string, n)
		for i := range values {
			values[i] = fmt.Sprintf("%016x", random.Uint64())
		}
		set.Add(values)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				set.Text(text)
			}
		})
	}
}
