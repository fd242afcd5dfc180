package index

import "testing"

func TestExplainedCodeWinsACloseCallUnlessANameIsSought(t *testing.T) {
	x := open(t)
	texts{"a.go": "func f() { retry() }", "b.go": "// Waits.\nfunc f() { retry() }"}.add(t, x, ".")
	for question, want := range (texts{"where to retry": "b.go", "retry": "a.go"}) {
		if got, _ := search(t, x, question, nil); got != want {
			t.Errorf("%s: found %q first", question, got)
		}
	}
}
