package secretscan

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"
	"reflect"
	"slices"
	"testing"
)

const sampleFile = "testdata/v1.survey"

var (
	sampleKey     = sha256.Sum256([]byte("sample"))
	sampleFolders = []*folder{
		{stamp{2049, 12, 4096, 1_700_000_000_123_456_789}, "", 9, "d.git/f.env/dsrc/"},
		{stamp{2049, 13, 4096, 1_700_000_001_000_000_000}, "src/", 1200, "l.vscode/fserver.pem/"},
	}
)

func TestTheStoredSampleOpens(t *testing.T) {
	data, want := load(sampleFile), map[string]*folder{"": sampleFolders[0], "src/": sampleFolders[1]}
	if got := decode(data, sampleKey); !reflect.DeepEqual(got, want) || !bytes.Equal(encode(sampleFolders, sampleKey), data) {
		t.Errorf("the format changed within its version: %v", got)
	}
	if got := slices.Collect(sampleFolders[1].kept.all); !slices.Equal(got, []entry{{isLink, ".vscode"}, {isOther, "server.pem"}}) {
		t.Errorf("entries: %q", got)
	}
}

func summed(body []byte) []byte {
	return binary.BigEndian.AppendUint32(slices.Clone(body), crc32.ChecksumIEEE(body))
}

func TestADamagedOrNewerMemoryIsEmpty(t *testing.T) {
	data := encode(sampleFolders, sampleKey)
	body := data[:len(data)-crc32.Size]
	spoilt := [][]byte{summed(bytes.Replace(body, []byte("survey 1"), []byte("survey 2"), 1)), summed(body[:len(body)-1]), encode(sampleFolders, [sha256.Size]byte{})}
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1
		spoilt = append(spoilt, flipped, data[:i])
	}
	for _, data := range spoilt {
		if decode(data, sampleKey) != nil {
			t.Errorf("%q was accepted", data)
		}
	}
}
