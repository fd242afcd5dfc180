package main

import (
	"fmt"
	"os"
	"time"

	"github.com/cordon/cordon/cmd/cordon/internal/console"
	"github.com/cordon/cordon/traces"
)

// meterStep is how much is read between looks at the clock, so small jobs show nothing.
const meterStep = 16 << 20

// progressMeter shows on stderr how far a read has come: in place on a terminal, and otherwise in a line now and then.
type progressMeter struct {
	total, done, next int64
	shown             time.Time
	terminal, drawn   bool
}

func newProgressMeter(runs []traces.Run) *progressMeter {
	m := &progressMeter{next: meterStep, terminal: console.IsTerminal(os.Stderr)}
	for _, run := range runs {
		if info, err := os.Stat(run.Trace); err == nil {
			m.total += info.Size()
		}
	}
	return m
}

func (m *progressMeter) add(bytes int) {
	if m.done += int64(bytes); m.done < m.next {
		return
	}
	m.next = m.done + meterStep
	text := fmt.Sprintf("cordon: read %d of %d MB", min(m.done, m.total)/1e6, m.total/1e6)
	if m.terminal {
		m.drawn = true
		fmt.Fprint(os.Stderr, "\r"+text)
	} else if time.Since(m.shown) > 2*time.Second {
		m.shown = time.Now()
		fmt.Fprintln(os.Stderr, text)
	}
}

// clear makes room for other output.
func (m *progressMeter) clear() {
	if m.drawn {
		m.drawn = false
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
