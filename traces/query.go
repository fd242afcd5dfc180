package traces

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Filter chooses events. All that is set must hold; of a list, any one entry.
type Filter struct {
	Question Question
	Types    []string
	// Tools matches every event of such a call.
	Tools []string
	// Decisions are allow, ask or deny.
	Decisions []string
	// Paths are files, folders or globs: absolute, or relative to the workspace.
	Paths []string
	// Hosts are names or globs, with or without a port.
	Hosts []string
	// Since is inclusive, and Until is not.
	Since, Until time.Time
	// Progress, if set, is told the size of each line that was read.
	Progress func(bytes int)
}

// Hit is an event that a Filter chose.
type Hit struct {
	// Run is the one whose trace holds it.
	Run *Run
	// Line is the stored line without its end. It is valid until the next hit.
	Line []byte
	// Tool and Subject describe the call that the event belongs to, if any.
	Tool, Subject string
	// Paths are those of the event that the filter chose, or else all of them.
	Paths []string
}

// queryTrace yields a trace's events that pass f, in order, and decodes no more than it must.
// Errors are as in Read. It does not check the chain.
func queryTrace(path string, f Filter) iter.Seq2[Hit, error] {
	state := runState{calls: map[string]*callState{}}
	var e fields
	return decodeLines(path, f.Progress, func(raw []byte) (Hit, bool, error) {
		line := bytes.TrimSpace(raw)
		if err := e.readChecked(line, bytes.HasSuffix(raw, []byte("\n"))); err != nil {
			return Hit{}, false, err
		}
		state.join(&e)
		paths, ok := f.passes(&e, state.workspace)
		return Hit{Line: line, Tool: e.of.tool, Subject: e.of.subject, Paths: paths}, ok, nil
	})
}

// maxNesting keeps a hostile line from exhausting the stack of gjson, which has no limit of its own.
const maxNesting = 5000

// readChecked is read for a line that may be damaged. The full decoder judges an unusual one, and names the cause.
func (e *fields) readChecked(line []byte, whole bool) error {
	if !whole {
		return ErrTorn
	}
	if bytes.Count(line, []byte("["))+bytes.Count(line, []byte("{")) < maxNesting && gjson.ValidBytes(line) {
		if e.read(line); e.get("v").Raw == "1" && e.kind != "" {
			return nil
		}
	}
	if err := new(Event).UnmarshalJSON(line); err != nil {
		return err
	}
	if e.read(line); e.kind != "" {
		return nil
	}
	return errors.New(`not a trace event: no "type"`)
}

func (f Filter) passes(e *fields, workspace string) (paths []string, ok bool) {
	_, known := decoders[e.kind]
	if !known || !among(f.Types, e.kind) || !among(f.Tools, e.of.tool) || len(f.Decisions) > 0 && !among(f.Decisions, e.verdict()) ||
		!f.Question.asks(e) || !f.during(e) || len(f.Hosts) > 0 && !matchHosts(f.Hosts, e.hosts()) {
		return nil, false
	}
	paths = e.paths(f.Question)
	if len(f.Paths) == 0 {
		return paths, true
	}
	paths = slices.DeleteFunc(paths, func(p string) bool { return !matchPath(f.Paths, p, workspace) })
	return paths, len(paths) > 0
}

func among(wanted []string, value string) bool {
	return len(wanted) == 0 || slices.Contains(wanted, value)
}

func (f Filter) during(e *fields) bool {
	if f.Since.IsZero() && f.Until.IsZero() {
		return true
	}
	at, err := time.Parse(time.RFC3339Nano, e.get("time").Str)
	return err == nil && !at.Before(f.Since) && (f.Until.IsZero() || at.Before(f.Until))
}

// maxSubject bounds what is remembered of a call's arguments.
const maxSubject = 500

// callState is what later events of a call do not repeat.
type callState struct {
	tool, subject, path string
	background          bool
	// listed says that a changes event has named the call's paths.
	listed bool
}

// runState holds the calls under way, and no others.
type runState struct {
	workspace string
	calls     map[string]*callState
}

// join tells an event of its call.
func (r *runState) join(e *fields) {
	id := e.get("call").Str
	switch e.kind {
	case RunStart{}.eventType():
		r.workspace = e.get("workspace").Str
	case ToolCall{}.eventType():
		arguments, tool := e.get("arguments"), e.get("tool").Str
		path := arguments.Get("path").Str
		subject := cmp.Or(arguments.Get("command").Str, path, arguments.Raw)
		if len(subject) > maxSubject {
			subject = strings.ToValidUTF8(subject[:maxSubject], "") + "…"
		}
		// Cloned, so that long arguments can be freed.
		r.calls[id] = &callState{
			tool: tool, subject: strings.Clone(subject), path: strings.Clone(path),
			background: tool == "shell" && arguments.Get("background").Bool(),
		}
	}
	call, open := r.calls[id]
	if !open {
		e.of.tool = e.get("tool").Str
		return
	}
	call.listed = call.listed || e.kind == Changes{}.eventType()
	e.of = *call
	if e.kind == (JobEnd{}).eventType() || e.kind == (ToolResult{}).eventType() && !call.background {
		delete(r.calls, id)
	}
}
