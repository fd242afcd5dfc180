package traces

import (
	"cmp"
	"strings"
)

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
