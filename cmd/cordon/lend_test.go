package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLentKeyIsTracedAndNeverShown(t *testing.T) {
	const value = "Zq7realValue0fTheKey"
	p := newProject(t, "")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		uses := countMatches(p.home+"/projects/*/sessions/*/*", `"type":"connection".*"lent":"KEY"`)
		fmt.Fprintln(w, "traced", uses, r.Header.Get("X-Api-Key") == value, r.Header.Get("X-Api-Key"))
	}))
	defer server.Close()
	entry := "KEY@" + server.Listener.Addr().String()
	run := func(args ...string) string {
		cmd := p.command(args...)
		cmd.Env = append(cmd.Env, "KEY="+value)
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	p.check(os.WriteFile(filepath.Join(p.dir, "notes"), []byte(value), 0o644))
	script := `echo $KEY; curl -fsS -H "X-Api-Key: $KEY" ` + server.URL + "/path?query; cat notes"
	p.match(run("exec", "--write", "--lend", entry, "--", "sh", "-c", script), `^cordon-lent-KEY\ntraced 1 true \*{20}\n`)
	trace := p.output("trace", "show", "--json")
	p.match(trace, `"lend":\["`+entry+`"\]`, `"url":"`+server.URL+`/path","lent":"KEY","method":"GET".*"allowed":true`, `masked KEY`)
	if strings.Contains(trace, value) {
		t.Error(trace)
	}
	p.match(p.output("trace", "show"), "lent KEY for GET "+server.URL+"/path: allowed")
	p.match(run("exec", "--write", "--lend", entry, "--allow-env", "KEY", "--", "true"), "would hand over the key")
	p.match(run("exec", "--lend", entry, "--", "true"), "add --write")
	p.match(run("exec", "--write", "--lend", "CORDON_SEAL_KEY@example.com", "--", "true"), "forge traces")

	p.check(os.Mkdir(filepath.Join(p.dir, ".cordon"), 0o755))
	p.check(os.WriteFile(filepath.Join(p.dir, ".cordon/config.toml"), fmt.Appendf(nil, "lend = [%q]\n", entry), 0o644))
	p.match(run("exec", "--write", "--", "sh", "-c", "echo key:$KEY"), "lend has no effect", "key:\n")
}
