package traces

import (
	"cmp"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/buger/jsonparser"
	"github.com/tidwall/gjson"
)

// fields is what a filter can see of a line. It goes by names, so a new event type that uses them is found.
type fields struct {
	kind                                                     string
	v, time, call, tool, arguments, decision, allowed, model gjson.Result
	host, port, path, pathList, changed, files, refused      gjson.Result
	workspace                                                gjson.Result
	// of is the call that the event belongs to.
	of callState
}

// read takes a line of valid JSON. It steps over long texts, which gjson's own walk would copy and unescape.
func (e *fields) read(line []byte) {
	*e = fields{}
	_ = jsonparser.ObjectEach(line, func(key, value []byte, kind jsonparser.ValueType, end int) error {
		switch field := e.named(string(key)); {
		case string(key) == "type" && kind == jsonparser.String:
			e.kind = string(value)
		case field == nil, kind == jsonparser.Null, kind == jsonparser.Array && len(value) == len("[]"):
		case kind == jsonparser.String:
			*field = gjson.ParseBytes(line[end-len(value)-len(`""`) : end])
		default:
			*field = gjson.ParseBytes(value)
		}
		return nil
	}) // What is no object has no type, and is refused for that.
}

func (e *fields) named(name string) *gjson.Result {
	switch name {
	case "v":
		return &e.v
	case "time":
		return &e.time
	case "call":
		return &e.call
	case "tool":
		return &e.tool
	case "arguments":
		return &e.arguments
	case "decision":
		return &e.decision
	case "allowed":
		return &e.allowed
	case "model":
		return &e.model
	case "host":
		return &e.host
	case "port":
		return &e.port
	case "path":
		return &e.path
	case "paths":
		return &e.pathList
	case "changed":
		return &e.changed
	case "files":
		return &e.files
	case "refused":
		return &e.refused
	case "workspace":
		return &e.workspace
	}
	return nil
}

func (e *fields) verdict() string {
	switch {
	case !e.allowed.Exists():
		return e.decision.Str
	case e.allowed.Bool():
		return "allow"
	}
	return "deny"
}

func (e *fields) paths(q Question) (paths []string) {
	add := func(list gjson.Result) {
		for _, p := range list.Array() {
			paths = append(paths, p.Str)
		}
	}
	if q != Refused {
		add(e.changed)
		add(e.files.Get("#.path"))
	}
	if q != Changed {
		add(e.path)
		add(e.pathList)
		add(e.refused.Get("#.target"))
		if e.of.path != "" && !slices.Contains(paths, e.of.path) {
			paths = append(paths, e.of.path)
		}
	}
	return paths
}

func (e *fields) hosts() (hosts []string) {
	if e.port.Exists() {
		hosts = append(hosts, net.JoinHostPort(e.host.Str, e.port.Raw))
	} else if e.host.Str != "" {
		hosts = append(hosts, e.host.Str)
	}
	for _, target := range e.refused.Get(`#(kind=="network")#.target`).Array() {
		hosts = append(hosts, target.Str)
	}
	return hosts
}

func matchHosts(patterns, hosts []string) bool {
	for _, host := range hosts {
		host = strings.ToLower(host)
		name, _, _ := net.SplitHostPort(host)
		name = strings.TrimSuffix(cmp.Or(name, host), ".")
		for _, pattern := range patterns {
			pattern = strings.TrimSuffix(strings.ToLower(pattern), ".")
			if ok, _ := path.Match(pattern, name); ok || pattern == host {
				return true
			}
		}
	}
	return false
}

func matchPath(patterns []string, p, workspace string) bool {
	relative := func(p string) string { return strings.TrimPrefix(path.Clean(p)+"/", workspace+"/") }
	if workspace == "" {
		relative = func(p string) string { return path.Clean(p) + "/" }
	}
	p = relative(p)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if pattern = relative(pattern); pattern == "./" || pattern == "" {
			return !path.IsAbs(p)
		}
		return strings.HasPrefix(p, pattern) || doublestar.MatchUnvalidated(strings.TrimSuffix(pattern, "/"), strings.TrimSuffix(p, "/"))
	})
}
