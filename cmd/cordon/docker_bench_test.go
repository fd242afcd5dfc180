package main

import (
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/sandbox"
)

// BenchmarkAgainstDockerExec runs one command in one container, both ways in turn.
func BenchmarkAgainstDockerExec(b *testing.B) {
	e, dir := sharedEngine(b), b.TempDir()
	workspace, err := sandbox.OpenWorkspace(dir)
	if err != nil {
		b.Fatal(err)
	}
	box, err := sandbox.Start(b.Context(), sandbox.Spec{Workspace: workspace, Backend: sandbox.Docker, Worker: binary})
	if err != nil {
		b.Fatal(err)
	}
	defer box.Close()
	id, args := e.containers(b, dir)[0], sandbox.Shell("echo hello")
	var ours, theirs time.Duration
	for b.Loop() {
		var out strings.Builder
		started := time.Now()
		_, err := box.Run(b.Context(), sandbox.Command{Args: args, Stdout: &out})
		between := time.Now()
		said := e.docker(b, append([]string{"exec", id}, args...)...)
		ours, theirs = ours+between.Sub(started), theirs+time.Since(between)
		if err != nil || out.String() != "hello\n" || said != "hello" {
			b.Fatalf("%v, %q, %q", err, &out, said)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()*1000/float64(b.N), "call-ms")
	b.ReportMetric(theirs.Seconds()*1000/float64(b.N), "exec-ms")
	b.ReportMetric(float64(ours)/float64(theirs), "call/exec")
}
