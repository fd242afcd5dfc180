package tools

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// maxUnknown bounds how many unknown arguments an error names.
const maxUnknown = 8

// Decode checks the arguments of a call. Its error is for the model, and names every fault at once.
// An unknown argument is a fault, because ignoring it would do something other than what was meant.
func Decode(name, arguments string) (Args, error) {
	t, known := catalog[name]
	if !known {
		return Args{}, fmt.Errorf("there is no tool %.80q", name)
	}
	raw := []byte(cmp.Or(strings.TrimSpace(arguments), "{}"))
	if faults := t.faults(raw); len(faults) > 0 {
		return Args{}, fmt.Errorf("bad arguments: %s. Call it as %s(%s)", strings.Join(faults, "; "), name, t.signature())
	}
	var args Args
	if err := json.Unmarshal(t.withLists(raw), &args); err != nil {
		return Args{}, fmt.Errorf("bad arguments: %w", err)
	}
	if err := args.check(); err != nil {
		return Args{}, fmt.Errorf("bad arguments: %w", err)
	}
	return args, nil
}

func (t tool) faults(raw []byte) []string {
	var given map[string]json.RawMessage
	if err := json.Unmarshal(raw, &given); err != nil {
		if json.Valid(raw) {
			return []string{"they must be one JSON object"}
		}
		return []string{fmt.Sprintf("they are not valid JSON (%v)", err)}
	}
	var faults []string
	for _, p := range t.params {
		if fault := p.fault(given[p.name]); fault != "" {
			faults = append(faults, fmt.Sprintf("%q %s", p.name, fault))
		}
		delete(given, p.name)
	}
	for _, name := range slices.Sorted(maps.Keys(given))[:min(len(given), maxUnknown)] {
		faults = append(faults, fmt.Sprintf("%.40q is not an argument of this tool", name))
	}
	return faults
}

// fault says what is wrong with a value, if anything. Models write null for what they mean to leave out.
func (p param) fault(value json.RawMessage) string {
	absent := value == nil || string(value) == "null"
	switch {
	case absent && p.required:
		return "is missing"
	case absent:
	case p.kind == integer:
		var n float64
		most := cmp.Or(p.max, math.MaxInt32)
		if json.Unmarshal(value, &n) != nil || n != math.Trunc(n) || n < 0 || n > float64(most) {
			return fmt.Sprintf("must be a whole number from 1 to %d, not %.40s", most, value)
		}
	case p.kind == boolean && string(value) != "true" && string(value) != "false":
		return fmt.Sprintf("must be true or false, not %.40s", value)
	case p.items != nil:
		if value[0] != '[' {
			return fmt.Sprintf("must be a list of objects, not %.40s", value)
		}
	case p.kind == texts && value[0] != '"' && json.Unmarshal(value, new([]string)) != nil:
		return fmt.Sprintf("must be a list of strings, not %.40s", value)
	case p.kind == text && value[0] != '"':
		return fmt.Sprintf("must be a string, not %.40s", value)
	case p.required && !p.blank && (string(value) == `""` || string(value) == "[]"):
		return "must not be empty"
	}
	return ""
}

// withLists puts brackets around each lone string that stands for a list. The arguments must have no fault.
func (t tool) withLists(raw []byte) []byte {
	var given map[string]json.RawMessage
	if !slices.ContainsFunc(t.params, func(p param) bool { return p.kind == texts }) || json.Unmarshal(raw, &given) != nil {
		return raw
	}
	for _, p := range t.params {
		if value := given[p.name]; p.kind == texts && value != nil && value[0] == '"' {
			given[p.name] = fmt.Appendf(nil, "[%s]", value)
		}
	}
	raw, _ = json.Marshal(given) // What was just decoded always marshals.
	return raw
}

func (a Args) check() error {
	switch {
	case strings.ContainsRune(a.Command, 0), strings.ContainsRune(a.Path, 0):
		return errors.New("a command or a path cannot contain a NUL character")
	case len(a.Command) > maxCommand:
		return fmt.Errorf("the command has %d bytes and the limit is %d; split it up", len(a.Command), maxCommand)
	case a.Task != "" && strings.TrimSpace(a.Task) == "":
		return errors.New(`"task" must not be blank`)
	}
	return nil
}

func (t tool) signature() string {
	parts := make([]string, len(t.params))
	for i, p := range t.params {
		mark := "?"
		if p.required {
			mark = ""
		}
		parts[i] = fmt.Sprintf("%s%s: %s", p.name, mark, p.kind)
	}
	return strings.Join(parts, ", ")
}
