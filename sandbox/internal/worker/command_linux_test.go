package worker

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestNoneOfTheShellsOwnWordsIsTakenForAProgram(t *testing.T) {
	out, err := exec.Command("bash", "-c", "compgen -b -k").Output()
	if err != nil || len(out) == 0 {
		t.Fatal(err)
	}
	for word := range strings.FieldsSeq(string(out)) {
		if got := plainWords(word+" x", nil); got != nil {
			t.Errorf("%s: got %q", word, got)
		}
	}
	if got := plainWords("go test -run=X ./...", nil); !slices.Equal(got, []string{"go", "test", "-run=X", "./..."}) {
		t.Errorf("got %q", got)
	}
}
