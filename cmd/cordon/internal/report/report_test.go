package report

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/traces"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func written(t *testing.T, p *Page) string {
	var page strings.Builder
	must(t, p.Write(&page))
	return page.String()
}

func section(page, id string) string {
	_, rest, _ := strings.Cut(page, `<section id="`+id+`"`)
	body, _, _ := strings.Cut(rest, "</section>")
	return body
}

func TestTimelinePlacesEachRunOnce(t *testing.T) {
	p := New()
	for _, r := range []struct {
		id, parent string
		from, ms   int64
	}{{"root", "", 0, 1000}, {"a", "root", 100, 500}, {"b", "root", 200, 100}, {"a1", "a", 300, 100}, {"x", "y", 0, 0}, {"y", "x", 0, 0}, {"orphan", "gone", 0, 5}} {
		p.Begin(traces.Run{ID: r.id, Parent: r.parent, Started: time.UnixMilli(r.from), DurationMS: r.ms})
	}
	got := ""
	for _, tree := range p.Trees() {
		for _, r := range tree.Runs {
			got += fmt.Sprintf("%s/%d/%.0f+%.0f ", r.ID, r.Depth, r.Left, r.Width)
		}
	}
	if want := "root/0/0+100 a/1/10+50 a1/2/30+10 b/1/20+10 orphan/0/0+100 x/0/0+0 y/1/0+0 "; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	if page := written(t, p); !strings.Contains(page, "left:10.00%;width:50.00%") || !strings.Contains(page, "Not verified") {
		t.Errorf("want a bar, and no pass by default: %s", page)
	}
}

func TestLongTextIsCutAndAHugePageRefused(t *testing.T) {
	p := New()
	p.Begin(traces.Run{})
	notice := traces.Event{Body: traces.Notice{Text: strings.Repeat("x", maxText+7)}}
	err := p.Add(notice)
	if !strings.Contains(written(t, p), "[7 more bytes are not shown]") {
		t.Error("the cut is not named")
	}
	for i := 0; err == nil && i < maxPage/maxText; i++ {
		err = p.Add(notice)
	}
	if !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
