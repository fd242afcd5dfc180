package export

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cordon/cordon/traces"
)

// runSpans holds the spans of one run that are still open.
type runSpans struct {
	*Exporter
	run   traces.Run
	now   time.Time
	agent *span
	chat  *span
	calls map[string]*span
}

func (r *runSpans) apply(e traces.Event) {
	r.now = e.Time
	if start, ok := e.Body.(traces.RunStart); ok && r.agent == nil {
		r.startRun(e, start)
	}
	if r.agent == nil {
		return
	}
	switch b := e.Body.(type) {
	case traces.ModelRequest:
		r.fail(r.chat, "no_reply")
		r.startChat(e, b.Model)
	case traces.ModelTurn:
		r.endChat(e, b)
	case traces.ToolCall:
		r.startCall(e, b)
	case traces.Dispatch:
		r.dispatcher[b.Child] = cmp.Or(r.calls[b.Call], r.agent).SpanID
	case traces.ToolResult:
		r.endCall(b)
	case traces.RunEnd:
		r.endRun(b)
	default:
		r.annotate(e.Body)
	}
}

func (r *runSpans) open(e traces.Event, operation, subject string, list ...attribute) *span {
	s := &span{
		TraceID: deriveID(16, r.run.Session), SpanID: deriveID(8, r.run.ID, strconv.Itoa(e.Seq)),
		Name: strings.TrimSpace(operation + " " + subject), Kind: kindInternal, Start: nanos(e.Time),
	}
	if r.agent != nil {
		s.Parent = r.agent.SpanID
	}
	s.Attributes.add(text("gen_ai.operation.name", operation), text("gen_ai.conversation.id", r.run.Session), text("cordon.run.id", r.run.ID))
	s.Attributes.add(list...)
	return s
}

func (r *runSpans) end(s *span) {
	s.End = max(s.Start, nanos(r.now))
	r.emit(s)
}

func (r *runSpans) fail(s *span, kind string) {
	if s != nil {
		s.fail(kind)
		r.end(s)
	}
}

// abandon ends, as errors, the spans whose end the trace does not hold.
func (r *runSpans) abandon() {
	r.fail(r.chat, "no_reply")
	for _, call := range slices.Sorted(maps.Keys(r.calls)) {
		r.fail(r.calls[call], "unfinished")
	}
	r.fail(r.agent, "unfinished")
	r.agent, r.chat = nil, nil
	clear(r.calls)
}

func (r *runSpans) startRun(e traces.Event, b traces.RunStart) {
	provider, model := splitModel(b.Model)
	r.agent = r.open(e, "invoke_agent", b.Agent, provider, text("gen_ai.request.model", model), text("gen_ai.agent.name", b.Agent),
		text("cordon.run.parent", b.Parent), text("cordon.tag", e.Tag), text("cordon.tier", b.Tier),
		text("cordon.sandbox", b.Enforcement.Backend), r.messages("gen_ai.input.messages", "user", "", part{"text", b.Task}))
	r.agent.Parent = r.dispatcher[r.run.ID]
	delete(r.dispatcher, r.run.ID)
}

// endRun leaves tokens and cost to the chat spans, so that a sum over spans counts them once.
func (r *runSpans) endRun(b traces.RunEnd) {
	r.agent.Attributes.add(text("cordon.status", string(b.Status)), r.content("cordon.reason", b.Reason),
		r.messages("gen_ai.output.messages", "assistant", "stop", part{"text", b.Answer}))
	if b.Status != traces.Done {
		r.agent.fail(string(b.Status))
	}
	r.end(r.agent)
	r.agent = nil
	r.abandon()
}

func (r *runSpans) startChat(e traces.Event, name string) {
	provider, model := splitModel(name)
	r.chat = r.open(e, "chat", model, provider, text("gen_ai.request.model", model))
	r.chat.Kind = kindClient
}

func (r *runSpans) endChat(e traces.Event, b traces.ModelTurn) {
	if r.chat == nil {
		e.Time = e.Time.Add(-time.Duration(b.DurationMS) * time.Millisecond)
		r.startChat(e, b.Model)
	}
	r.chat.Attributes.add(number("gen_ai.usage.input_tokens", b.InputTokens), number("gen_ai.usage.output_tokens", b.OutputTokens),
		number("gen_ai.usage.cache_read.input_tokens", b.CachedTokens), number("gen_ai.usage.cache_creation.input_tokens", b.CacheWriteTokens),
		number("gen_ai.usage.reasoning.output_tokens", b.ReasoningTokens), cost(b.CostUSD), listOfOne("gen_ai.response.finish_reasons", b.Stop),
		r.messages("gen_ai.output.messages", "assistant", b.Stop, part{"reasoning", b.Reasoning}, part{"text", b.Text}))
	r.end(r.chat)
	r.chat = nil
}

// splitModel splits PROVIDER:MODEL, and names the provider as the conventions do.
func splitModel(name string) (attribute, string) {
	provider, model, found := strings.Cut(name, ":")
	switch {
	case !found:
		provider, model = "cordon", name
	case provider == "gemini":
		provider = "gcp.gemini"
	}
	return text("gen_ai.provider.name", provider), model
}
