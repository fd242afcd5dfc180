package sandbox

import (
	"context"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
)

// site serves the fixture's www folder on loopback, under a name that its certificate covers.
type site struct {
	url  string
	spec Spec
	mu   sync.Mutex
	seen []Connection
}

func (f *fixture) site(secure bool, tools ...string) *site {
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") != "true" {
			f.Skipf("%s is not installed", tool)
		}
	}
	server := httptest.NewUnstartedServer(http.FileServer(http.Dir(f.top + "/www")))
	f.Cleanup(server.Close)
	if secure {
		server.StartTLS()
		f.write("outside/ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
		for name := range strings.FieldsSeq("SSL_CERT_FILE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS PIP_CERT REQUESTS_CA_BUNDLE CURL_CA_BUNDLE") {
			f.Setenv(name, f.top+"/outside/ca.crt")
		}
	} else {
		server.Start()
	}
	s := &site{url: strings.Replace(server.URL, "127.0.0.1", "made-up.example.com", 1)}
	f.set("url", s.url)
	s.spec = Spec{
		Write: true, Hosts: []string{"made-up.example.com", server.Listener.Addr().String()},
		resolve: func(context.Context, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		},
		Connect: func(c Connection) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.seen = append(s.seen, c)
			return nil
		},
	}
	return s
}

func (s *site) saw(host string, allowed bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.seen, func(c Connection) bool { return c.Host == host && c.Allowed == allowed })
}

func TestProxyServesWritersOnly(t *testing.T) {
	f := newFixture(t)
	s := f.site(false, "curl")
	f.write("www/file", "served")
	box := f.start(s.spec)
	if out, result := f.succeed(box, "curl -fsS $url/file"); out != "served" || len(result.Refused) > 0 || !s.saw("made-up.example.com", true) {
		t.Errorf("%q, %+v", out, result)
	}
	_, result := f.run(box, "curl -fsS ${url/made-up/other}/file")
	if r := result.Refused; len(r) != 1 || r[0].Kind != "network" || !strings.Contains(r[0].Reason, "--allow-host other.example.com") ||
		result.ExitCode == 0 || !s.saw("other.example.com", false) {
		t.Errorf("another host: %+v", result)
	}
	address := fmt.Sprint("127.0.0.1:", box.setup.Writer.Proxy)
	reader, err := box.Run(t.Context(), Command{Args: []string{"curl", "-fx", box.proxy.URL(address), s.url + "/file"}})
	if err != nil || reader.ExitCode == 0 || len(reader.Refused) != 1 {
		t.Errorf("a read-only command that knows the token: %+v, %v", reader, err)
	}
	s.spec.Write = false
	got := fmt.Sprint(box.Enforcement().Network, "/", f.start(s.spec).Enforcement().Network, "/", f.start(Spec{Write: true}).Enforcement().Network)
	if got != "allowed hosts/none/none" {
		t.Error(got)
	}
	f.must(box.Close())
	again, err := net.Listen("tcp", address)
	f.must(err)
	again.Close()
}

func TestProxyTokenStaysOutOfOutput(t *testing.T) {
	f := newFixture(t)
	box := f.start(f.site(false, "curl").spec)
	out, _ := f.succeed(box, "env | tee saved; curl -sv $url; printf Y29")
	read, err := box.File(t.Context(), FileOp{Tool: "read_file", Path: "saved"})
	f.must(err)
	secrets := box.proxy.Secrets()
	f.prepare("grep -q " + secrets[0] + " saved")
	if all := out + read.Text; strings.Contains(all, secrets[0]) || strings.Contains(all, secrets[1]) || !strings.HasSuffix(out, "Y29") {
		t.Error(all)
	}
	var filter tokenFilter
	var shown []byte
	for _, c := range []byte(secrets[0] + "\n") {
		shown = append(shown, filter.pass(secrets, []byte{c})...)
	}
	if strings.Trim(string(shown[maxShown:]), "*") != "\n" || len(shown) != len(secrets[0])+1 {
		t.Errorf("byte by byte: %q", shown)
	}
}
