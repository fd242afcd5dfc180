package traces

import "strings"

// Question is one of the things that an auditor asks. The zero value asks for everything.
type Question int

// The questions.
const (
	_         Question = iota
	Changed            // who changed this file
	Approvals          // who approved that
	Refused            // which actions were refused
	Egress             // what left the machine
)

// egress lists the event types that record something leaving the machine, and when they do.
// A new kind of traffic needs a row here; with a "host" field, Filter.Hosts finds it too.
var egress = map[string]func(*fields) bool{
	ModelRequest{}.eventType(): func(e *fields) bool { return !strings.HasPrefix(e.get("model").Str, "script:") },
	Connection{}.eventType():   func(e *fields) bool { return e.get("allowed").Bool() },
	Transfer{}.eventType():     func(e *fields) bool { return e.get("host").Str != "" },
	Embedding{}.eventType():    func(*fields) bool { return true },
}

func (q Question) asks(e *fields) bool {
	switch q {
	case Changed:
		// A result repeats what the call's changes events said, if there were any.
		return e.kind == Changes{}.eventType() || e.get("changed").Exists() && !e.of.listed
	case Approvals:
		return e.kind == Approval{}.eventType()
	case Refused:
		return e.verdict() == "deny" || e.get("refused").Exists()
	case Egress:
		left, can := egress[e.kind]
		return can && left(e)
	}
	return true
}
