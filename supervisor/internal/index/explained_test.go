package index

import "testing"

func TestExplainedCodeWinsACloseCall(t *testing.T) {
	x := open(t)
	texts{"a.go": "func f() { retry() }", "b.go": "// Waits.\nfunc f() { retry() }"}.add(t, x, ".")
	if got, _ := search(t, x, "retry", nil); got != "b.go" {
		t.Errorf("found %q first", got)
	}
}
