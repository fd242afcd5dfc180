package git

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cordon/cordon/sandbox/gitfolder"
)

// refs maps the full names of refs to object ids.
type refs map[string]string

func (r refs) names() []string { return slices.Sorted(maps.Keys(r)) }

func (r refs) ids() []string { return slices.Compact(slices.Sorted(maps.Values(r))) }

// updates returns the input with which update-ref sets these refs, provided that they are still as in old.
func (r refs) updates(old refs) string {
	var b strings.Builder
	for _, name := range r.names() {
		if old[name] == "" {
			fmt.Fprintf(&b, "create %s %s\n", name, r[name])
		} else {
			fmt.Fprintf(&b, "update %s %s %s\n", name, r[name], old[name])
		}
	}
	return b.String()
}

// refs leaves out symbolic refs, such as a remote's HEAD. It checks each line, since an answer from the sandbox is untrusted.
func (run Runner) refs(ctx context.Context, patterns ...string) (refs, error) {
	answer, err := run.ask(ctx, append([]string{"for-each-ref", "--format=%(objectname) %(refname) %(symref)"}, patterns...)...)
	found := refs{}
	for _, line := range split(answer, '\n') {
		if words := split(line, ' '); len(words) == 2 && gitfolder.IsID(words[0]) && strings.HasPrefix(words[1], "refs/") {
			found[words[1]] = words[0]
		}
	}
	return found, err
}

// present returns those of ids that the repository has.
func (run Runner) present(ctx context.Context, ids []string) ([]string, error) {
	answer, err := run.feed(ctx, revisions(ids, nil), "cat-file", "--batch-check=%(objectname)")
	return objectIDs(answer), err
}

func objectIDs(text string) []string {
	return slices.DeleteFunc(split(text, '\n'), func(line string) bool { return !gitfolder.IsID(line) })
}

// revisions returns the input that names all that wanted reaches and had does not.
func revisions(wanted, had []string) string {
	var b strings.Builder
	for _, id := range wanted {
		b.WriteString(id + "\n")
	}
	for _, id := range had {
		b.WriteString("^" + id + "\n")
	}
	return b.String()
}
