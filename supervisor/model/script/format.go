package script

import (
	"fmt"

	"github.com/goccy/go-yaml/ast"

	"github.com/cordon/cordon/supervisor/model"
)

const formatVersion = "1"

type run struct {
	line   int
	agent  string
	task   string
	repeat bool
	turns  []turn
}

type turn struct {
	text      string
	reasoning string
	calls     []model.Call
	stop      model.Stop
}

func parseRuns(n ast.Node) ([]run, error) {
	var version string
	var runs []run
	err := fields{"version": scalar(&version), "runs": list(&runs, parseRun)}.read(n)
	switch {
	case version != "" && version != formatVersion:
		// Before err: another version's keys are unknown for this very reason.
		return nil, errorAt(n, fmt.Sprintf("version %q is not supported; this Cordon reads version %s", version, formatVersion))
	case err != nil:
		return nil, err
	case version == "":
		return nil, errorAt(n, "version is missing\nhint: start the file with version: "+formatVersion)
	case len(runs) == 0:
		return nil, errorAt(n, "runs needs at least one entry")
	}
	return runs, nil
}

func parseRun(n ast.Node) (run, error) {
	r := run{line: lineOf(n)}
	err := fields{
		"agent":  scalar(&r.agent),
		"task":   scalar(&r.task),
		"repeat": flag(&r.repeat),
		"turns":  list(&r.turns, parseTurn),
	}.read(n)
	if err == nil && len(r.turns) == 0 {
		err = errorAt(n, "turns needs at least one entry")
	}
	return r, err
}

func parseTurn(n ast.Node) (turn, error) {
	t := turn{stop: model.Finished}
	err := fields{
		"text":      scalar(&t.text),
		"reasoning": scalar(&t.reasoning),
		"calls":     list(&t.calls, parseCall),
		"stop":      stop(&t.stop),
	}.read(n)
	if err == nil && t.stop == model.Refused && len(t.calls) > 0 {
		err = errorAt(n, "a refused turn cannot have calls")
	}
	return t, err
}

func stop(into *model.Stop) func(ast.Node) error {
	return func(n ast.Node) error {
		*into = model.Stop(n.GetToken().Value)
		if *into != model.Finished && *into != model.CutOff && *into != model.Refused {
			return unexpected(n, "finished, cut_off or refused")
		}
		return nil
	}
}

func parseCall(n ast.Node) (model.Call, error) {
	c := model.Call{Arguments: "{}"}
	err := fields{"tool": scalar(&c.Name), "arguments": arguments(&c.Arguments)}.read(n)
	if err == nil && c.Name == "" {
		err = errorAt(n, "a call needs a tool")
	}
	return c, err
}

// arguments passes text on untouched, so that a script can send broken JSON.
func arguments(into *string) func(ast.Node) error {
	return func(n ast.Node) (err error) {
		if n.Type() == ast.StringType || n.Type() == ast.LiteralType {
			return scalar(into)(n)
		}
		*into, err = toJSON(n)
		return err
	}
}
