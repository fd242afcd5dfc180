package export

import (
	"cmp"

	"github.com/cordon/cordon/traces"
)

func (r *runSpans) startCall(e traces.Event, b traces.ToolCall) {
	r.fail(r.calls[b.Call], "unfinished")
	r.calls[b.Call] = r.open(e, "execute_tool", b.Tool, text("gen_ai.tool.name", b.Tool), text("gen_ai.tool.call.id", b.Call),
		text("gen_ai.tool.type", "function"), text("cordon.decision", b.Decision),
		r.content("cordon.reason", b.Reason), r.content("gen_ai.tool.call.arguments", string(b.Arguments)))
}

func (r *runSpans) endCall(b traces.ToolResult) {
	s := r.calls[b.Call]
	if s == nil {
		return
	}
	delete(r.calls, b.Call)
	s.Attributes.add(r.content("gen_ai.tool.call.result", b.Output))
	if b.ExitCode != nil {
		s.Attributes.add(number("process.exit.code", int64(*b.ExitCode)))
	}
	r.refusals(s, b.Refused)
	if b.Failed {
		s.fail("tool_error")
	}
	r.end(s)
}

func (r *runSpans) refusals(s *span, refused []traces.Refusal) {
	for _, f := range refused {
		s.event(r.now, "cordon.refusal", text("cordon.kind", f.Kind), text("cordon.op", f.Op),
			r.content("cordon.target", f.Target), r.content("cordon.reason", f.Reason))
	}
}

// annotate turns an event that has no span of its own into an event of the span that it belongs to.
func (r *runSpans) annotate(body traces.Body) {
	switch b := body.(type) {
	case traces.Approval:
		cmp.Or(r.calls[b.Call], r.agent).event(r.now, "cordon.approval", flag("cordon.allowed", b.Allowed), text("cordon.by", b.By))
	case traces.Connection:
		r.agent.event(r.now, "cordon.connection", text("server.address", b.Host), number("server.port", int64(b.Port)), flag("cordon.allowed", b.Allowed))
	case traces.ModelWait:
		cmp.Or(r.chat, r.agent).event(r.now, "cordon.model_wait", number("cordon.attempt", int64(b.Attempt)), number("cordon.wait_ms", b.WaitMS))
	case traces.JobEnd:
		r.refusals(r.agent, b.Refused)
	}
}
