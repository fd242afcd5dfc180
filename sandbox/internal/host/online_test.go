package host

import (
	"os"
	"testing"
)

func TestOnlineEnvironment(t *testing.T) {
	home := t.TempDir()
	if err := os.WriteFile(home+"/pip.conf", []byte("\ufeff[global]\r\n\r\nIndex-URL = https://py.test/simple\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	h, err := Find([]string{
		"HOME=" + home, "PIP_CONFIG_FILE=" + home + "/pip.conf", "GOPROXY=https://go.test",
		"PIP_EXTRA_INDEX_URL=https://me:pw@py.test", "UV_INDEX_URL=https://me:pw@uv.test", "HTTPS_PROXY=http://mine.test",
	}, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	allowed := func(host string) bool { return host == "127.0.0.1" }
	env := variables(h.Online(h.environment(Dirs{}, true), "http://p", allowed, []string{"UV_INDEX_URL", "HTTPS_PROXY"}))
	for name, want := range map[string]string{
		"GOPROXY": "https://go.test", "GOSUMDB": "", "CARGO_NET_OFFLINE": "", "npm_config_offline": "",
		"PIP_INDEX_URL": "https://py.test/simple", "PIP_EXTRA_INDEX_URL": "", "UV_INDEX_URL": "https://me:pw@uv.test",
		"HTTPS_PROXY": "http://p", "http_proxy": "http://p", "no_proxy": "localhost,::1",
	} {
		if env[name] != want {
			t.Errorf("%s is %q, want %q", name, env[name], want)
		}
	}
}

func TestDownloadsStayAGoProxy(t *testing.T) {
	for list, want := range map[string]string{
		"https://a.test":        "https://a.test,file:///d",
		"https://a.test|direct": "https://a.test|file:///d|direct",
		"https://b.test,direct": "file:///d,https://b.test,direct",
		"off":                   "file:///d,off",
	} {
		if got := goProxies(list, "file:///d", func(host string) bool { return host == "a.test" }); got != want {
			t.Errorf("%s: got %s, want %s", list, got, want)
		}
	}
}
