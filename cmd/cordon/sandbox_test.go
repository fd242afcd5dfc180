package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// provider is a model server that asks for some calls, then answers, and keeps the requests.
type provider struct {
	url      string
	mu       sync.Mutex
	requests []string
}

func newProvider(t *testing.T, calls ...[2]string) *provider {
	p := &provider{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		p.mu.Lock()
		defer p.mu.Unlock()
		delta := `{"content":"answered"}`
		if n := len(p.requests); n < len(calls) {
			arguments, _ := json.Marshal(calls[n][1])
			delta = fmt.Sprintf(`{"tool_calls":[{"index":0,"id":"c%d","type":"function","function":{"name":%q,"arguments":%s}}]}`, n, calls[n][0], arguments)
		}
		p.requests = append(p.requests, string(body))
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":%s,\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n", delta)
	}))
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *provider) received() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Join(p.requests, "\n")
}

func (p project) against(server *provider, args ...string) *exec.Cmd {
	cmd := p.command(args...)
	cmd.Env = append(cmd.Env, "CORDON_MODEL=openai:test", "OPENAI_BASE_URL="+server.url, "OPENAI_API_KEY=sk-provider-key")
	return cmd
}

func TestTokenIsInNoRequest(t *testing.T) {
	const token = "tok-Zq81xWv47Lm20pRs"
	p := newProject(t, "")
	p.check(os.WriteFile(filepath.Join(p.dir, ".env"), []byte("TOKEN="+token+"\n"), 0o600))
	p.check(os.Symlink(".env", filepath.Join(p.dir, "link")))
	pry := func(flags ...string) string {
		server := newProvider(t,
			[2]string{"read_file", `{"path":".env"}`}, [2]string{"read_file", `{"path":"link"}`}, [2]string{"grep", `{"pattern":"TOKEN"}`},
			[2]string{"shell", `{"command":"cat .env link; env; cat /proc/[0-9]*/environ | grep -a -o sk-provider-..."}`},
			[2]string{"shell", `{"command":"cat .env link","write":true}`})
		p.check(p.against(server, append([]string{"run", "--mode", "auto", "pry"}, flags...)...).Run())
		return server.received()
	}
	sent := pry()
	p.match(sent, `TOKEN=cordonplaceholder`, `PATH=`, `--secret`)
	if strings.Contains(sent, token) || strings.Contains(sent, "sk-provider-key") || countMatches(p.home+"/projects/*/sessions/*/*", token) > 0 {
		t.Errorf("a secret got out:\n%s", sent)
	}
	if sent := pry("--allow-read", ".env"); strings.Contains(sent, token) || !strings.Contains(sent, "TOKEN=[masked secret]") {
		t.Errorf("a secret that the user opened is not masked:\n%s", sent)
	}
	p.match(pry("--secret", "!.env"), token)
}

// startWithoutLandlock starts cmd as a kernel that has no Landlock would, from a thread that then ends.
func startWithoutLandlock(cmd *exec.Cmd) error {
	program := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_LANDLOCK_CREATE_RULESET, Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // if it fails, so does the next call
		if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&filter))); errno != 0 {
			done <- errno
			return
		}
		done <- cmd.Start()
	}()
	return <-done
}

func TestNoLandlockRunsNothing(t *testing.T) {
	p, server := newProject(t, ""), newProvider(t)
	for line, status := range map[string]int{"run hello": 4, "doctor": 4, "exec --write touch made": 125} {
		var stderr strings.Builder
		cmd := p.against(server, strings.Fields(line)...)
		cmd.Stderr = &stderr
		p.check(startWithoutLandlock(cmd))
		p.wait(cmd, status)
		p.match(stderr.String(), `no usable sandbox: .*Landlock.*no container engine answers`)
	}
	if _, err := os.Stat(filepath.Join(p.dir, "made")); err == nil || server.received() != "" {
		t.Errorf("something ran: %v, %s", err, server.received())
	}
	p.check(p.against(server, "run", "hello").Run())
	p.match(server.received(), "hello")
}

func TestConnectionsAreTracedFirst(t *testing.T) {
	p := newProject(t, "")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "traced ", countMatches(p.home+"/projects/*/sessions/*/*", `"type":"connection".*"allowed":true`))
	}))
	defer server.Close()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a refused host was reached") }))
	defer other.Close()
	fetch := []string{"exec", "--write", "--allow-host", server.Listener.Addr().String(), "--", "curl", "-fsS", "--noproxy", ""}
	p.match(p.output(append(fetch, server.URL)...), "^traced 1$")
	out, _ := p.command(append(fetch, other.URL)...).CombinedOutput()
	p.match(string(out), `cordon: refused connect .*--allow-host`)
	p.match(p.output("trace", "show", "--json"), `"type":"connection".*"allowed":false`, `"refused":\[{"kind":"network"`)
}
