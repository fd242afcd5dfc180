package live

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// startServer runs llama.cpp on a free loopback port and returns its URL.
func startServer(t *testing.T) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "nice", filepath.Join(*cache, "server/bin/llama-server"),
		"--model", filepath.Join(*cache, "model.gguf"), "--jinja", "--chat-template-file", "template.jinja",
		"--host", "127.0.0.1", "--port", "0", "--ctx-size", "8192", "--parallel", "1", "--threads", "1",
		"--temp", "0", "--metrics", "--no-webui", "--no-warmup")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, in, err := os.Pipe()
	check(t, err)
	cmd.Stdout, cmd.Stderr = in, in
	check(t, cmd.Start())
	in.Close()

	var log strings.Builder
	listening, ended := make(chan string, 1), make(chan struct{})
	go func() {
		defer close(ended)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			log.WriteString(lines.Text() + "\n")
			if _, url, ok := strings.Cut(lines.Text(), "server is listening on "); ok {
				listening <- url
			}
		}
	}()
	t.Cleanup(func() {
		_ = cmd.Wait() // killed by the test's context
		<-ended
		out.Close()
		if t.Failed() {
			t.Logf("the server's log:\n%s", &log)
		}
	})
	select {
	case url := <-listening:
		return url
	case <-ended:
		t.Fatal("the server ended before it listened")
		return ""
	}
}

// counters reads the server's own totals, which pass through neither Cordon nor
// the relay: the prompt tokens that it had to compute, and the tokens it wrote.
func counters(t *testing.T, server string) (computed, written int64) {
	t.Helper()
	res, err := http.Get(server + "/metrics")
	check(t, err)
	defer res.Body.Close()
	page, err := io.ReadAll(res.Body)
	check(t, err)
	read := func(name string) int64 {
		match := regexp.MustCompile(`(?m)^llamacpp:` + name + ` (\d+)$`).FindSubmatch(page)
		if match == nil {
			t.Fatalf("no %s in the server's metrics:\n%s", name, page)
		}
		n, err := strconv.ParseInt(string(match[1]), 10, 64)
		check(t, err)
		return n
	}
	return read("prompt_tokens_total"), read("tokens_predicted_total")
}
