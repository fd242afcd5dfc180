package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAKilledRunIsStillAudited(t *testing.T) {
	p := newProject(t, `{version: 1, runs: [{turns: [{calls: [{tool: shell, arguments: {command: "sleep 100"}}]}]}]}`)
	p.check(os.WriteFile(filepath.Join(p.dir, ".env"), []byte("TOKEN=told-in-the-task\n"), 0o600))
	cmd := p.command("run", "use told-in-the-task")
	p.check(cmd.Start())
	p.check(awaitTrace(p.home, 1, `"type":"tool_call".*\n`))
	p.check(cmd.Process.Kill())
	p.wait(cmd, -1)
	files, err := filepath.Glob(filepath.Join(p.home, "projects/*/sessions/*/*.jsonl"))
	p.check(err)
	for _, file := range files {
		if text, _ := os.ReadFile(file); strings.Contains(string(text), `"type":"run_start"`) {
			p.check(os.WriteFile(file, append(text, `{"v":1,"se`...), 0o600))
		}
	}
	for command, want := range map[string]string{
		"report":  `(?s)<h2>Not verified</h2>.*unsealed.*shell sleep 100</pre></td><td>no result`,
		"secrets": `seen +[0-9a-f]{16} .*\.env`,
		"cost":    `orchestrator +1 +1 `,
	} {
		out, err := p.command("trace", command).CombinedOutput()
		p.check(err)
		p.match(string(out), want, `the last line is torn`)
	}
}
