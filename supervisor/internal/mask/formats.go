package mask

import (
	"bytes"
	"math"
	"regexp"
	"strings"
	"sync"

	"github.com/cordon/cordon/policy/credential"
)

const (
	// maxToken bounds a token, and so what a stream holds back for one.
	maxToken = 16 << 10
	// maxTries bounds the patterns that are tried on one unbroken run of that length.
	maxTries = 64
)

// format describes the tokens of one service. Tables of them are constant data, so they cost the start nothing.
type format struct {
	name string
	// prefixes lists, with spaces between, the texts of three bytes or more that a match can begin with.
	prefixes string
	// pattern matches from the prefix on. If it has a group named "secret", only that is masked.
	pattern string
	// alone asks that no letter or digit touches the match.
	alone bool
	// entropy is the least that a real token has, in bits a byte. It spares examples such as ghp_xxxx.
	entropy float64
}

const assigned = `\\?["']? ?[=:] ?\\?["']?`

// ownFormats are those that gitleaks lacks, or knows only at one length or from their middle.
var ownFormats = []format{
	{"anthropic-key", "sk-ant-", `sk-ant-[a-z]+\d\d-[\w-]{32,}`, true, 3.5},
	{"openai-key", "sk-proj- sk-svcacct- sk-admin-", `sk-[a-z]+-[\w-]{40,}`, true, 4},
	{"sk-key", "sk-", `sk-(?:or-v1-[0-9a-f]{64}|[A-Za-z0-9]{48}|[0-9a-f]{32})`, true, 3},
	{"groq-key", "gsk_", `gsk_[A-Za-z0-9]{48,}`, true, 4},
	{"xai-key", "xai-", `xai-[A-Za-z0-9]{64,}`, true, 4},
	{"tavily-key", "tvly-", `tvly-(?:[a-z]+-)?[A-Za-z0-9]{32,}`, true, 3.5},
	{"huggingface-token", "hf_", `hf_[A-Za-z0-9]{34}`, true, 3.5},
	{"aws-access-key", "AKIA ASIA", `A[KS]IA[A-Z0-9]{16}`, true, 3},
	{"aws-secret-key", "aws_secret_access_key AWS_SECRET_ACCESS_KEY SecretAccessKey secretAccessKey", `\w+` + assigned + `(?P<secret>[A-Za-z0-9+/]{40})`, true, 4},
	{"aws-session-token", "IQoJb3JpZ2lu FwoGZXIvYXdz", `[A-Za-z0-9+/]{100,}=*`, true, 4},
	{"aws-bedrock-key", "bedrock-api-key-", `bedrock-api-key-[A-Za-z0-9+/]{100,}=*`, true, 4},
	{"azure-client-secret", "7Q~ 8Q~", `\dQ~[\w~.-]{31,34}`, false, 3.5},
	{"azure-storage-key", "AccountKey= SharedAccessKey=", `\w+=(?P<secret>[A-Za-z0-9+/]{43,86}==?)`, true, 4},
	{"google-oauth", "ya29. GOCSPX-", `ya29\.[\w.-]{50,}|GOCSPX-[\w-]{28}`, true, 3.5},
	{"docker-token", "dckr_pat_ dckr_oat_", `\w{9}[\w-]{27,}`, true, 3.5},
	{"npm-registry-token", "_authToken", `_authToken ?= ?"?(?P<secret>[\w+/=.-]{20,})`, false, 3},
	{"stripe-webhook-secret", "whsec_", `whsec_[A-Za-z0-9+/]{32,}=*`, true, 3},
	{"supabase-key", "sbp_ sb_secret_", `sbp_[0-9a-f]{40}|sb_secret_[\w-]{31,}`, true, 3},
	{"terraform-token", ".atlasv1.", `\.atlasv1\.(?P<secret>[\w=-]{60,})`, false, 3.5},
	{"slack-webhook", "hooks.slack.com/", `hooks\.slack\.com/[a-z]+/\w+/\w+/(?:\d+/)?(?P<secret>[A-Za-z0-9]{23,})`, false, 3},
	{"jwt", "eyJ", `eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{16,}`, true, 3},
}

// finder finds tokens by one prefix of one format. The pattern is compiled when the prefix is first seen.
type finder struct {
	*format
	prefix string
	regexp func() *regexp.Regexp
}

// prefixIndex holds the finders by their first three bytes.
type prefixIndex struct {
	// maybe has a bit for each hash of those bytes, which rules out nearly every place in a text.
	maybe   [1 << 10]uint64
	finders map[[3]byte][]finder
}

func hash(a, b, c byte) uint16 { return uint16(a)<<9 ^ uint16(b)<<5 ^ uint16(c)*131 }

func (x *prefixIndex) add(f finder) {
	start := [3]byte{f.prefix[0], f.prefix[1], f.prefix[2]}
	h := hash(start[0], start[1], start[2])
	x.maybe[h/64] |= 1 << (h % 64)
	x.finders[start] = append(x.finders[start], f)
}

var prefixes = sync.OnceValue(func() *prefixIndex {
	x := &prefixIndex{finders: make(map[[3]byte][]finder, len(gitleaksFormats))}
	x.add(finder{format: &privateKey, prefix: privateKey.prefixes})
	for _, table := range [][]format{gitleaksFormats, ownFormats} {
		for i := range table {
			f := &table[i]
			compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + f.pattern + `)`) })
			for prefix := range strings.FieldsSeq(f.prefixes) {
				x.add(finder{f, prefix, compiled})
			}
		}
	}
	return x
})

// next returns the first place from at on where a prefix may start, or where fewer than three bytes are left.
func (x *prefixIndex) next(text []byte, at int) int {
	for ; at+2 < len(text); at++ {
		if h := hash(text[at], text[at+1], text[at+2]); x.maybe[h/64]&(1<<(h%64)) != 0 {
			break
		}
	}
	return at
}

// extent returns how much of text, which starts with the prefix, a token could take, and whether more text could add to that.
func (f finder) extent(text []byte) (length int, open bool) {
	// A pattern with a named group may have an operator, spaces and quotes before it.
	loose := 0
	if strings.Contains(f.pattern, "(?P<secret>") {
		loose = len(f.prefix) + len(`\" = \"`)
	}
	for length = len(f.prefix); length < min(len(text), maxToken); length++ {
		if b := text[length]; !isAlnum(b) && strings.IndexByte("_-.+/=~", b) < 0 && (length >= loose || b == '\n') {
			return length, false
		}
	}
	return length, length < maxToken
}

// match returns the bounds of the secret in text, which is the extent of a token. They are equal if there is none.
func (f finder) match(text []byte) (start, end int) {
	const minBody = 10
	if len(text) < len(f.prefix)+minBody {
		return 0, 0
	}
	re := f.regexp()
	found := re.FindSubmatchIndex(text)
	if found == nil {
		return 0, 0
	}
	group := max(0, re.SubexpIndex("secret"))
	start, end = found[2*group], found[2*group+1]
	if f.alone && end < len(text) && isAlnum(text[end]) {
		return 0, 0
	}
	// Services lengthen their tokens sooner than rules follow.
	for !f.alone && end < len(text) && (isAlnum(text[end]) || text[end] == '_' || text[end] == '-') {
		end++
	}
	if body := text[max(start, len(f.prefix)):end]; entropy(text[start:end]) < f.entropy || isExample(body) {
		return 0, 0
	}
	return start, end
}

// isExample reports whether what follows a prefix was written by a person, as in sk_test_connection or glpat-your-token-goes-here.
func isExample(body []byte) bool {
	if bytes.Contains(body, []byte("EXAMPLE")) {
		return true
	}
	text := string(body)
	if strings.Trim(text, "0123456789abcdef-") == "" {
		return false
	}
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isAlnum(byte(r)) }) {
		if len(part) >= 12 && !credential.Ordinary(part) {
			return false
		}
	}
	return !credential.Random(text)
}

func entropy(text []byte) (bits float64) {
	var counts [256]int
	for _, b := range text {
		counts[b]++
	}
	for _, n := range counts {
		if p := float64(n) / float64(len(text)); n > 0 {
			bits -= p * math.Log2(p)
		}
	}
	return bits
}

func isAlnum(b byte) bool { return '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z' }

// startsWord reports whether a word can start after this text. An escape may end in a letter: \n, %3D, a colour, or mysql's -p.
func startsWord(before []byte) bool {
	n := len(before)
	if n == 0 || !isAlnum(before[n-1]) {
		return true
	}
	if before[n-1] == 'm' && bytes.HasSuffix(bytes.TrimRight(before[max(0, n-16):n-1], "0123456789;"), []byte("\x1b[")) {
		return true
	}
	return n >= 2 && before[n-2] == '\\' || n >= 3 && before[n-3] == '%' || bytes.HasSuffix(before, []byte(" -p"))
}
