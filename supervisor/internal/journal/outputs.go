package journal

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/rogpeppe/go-internal/lockedfile"
)

const (
	outputsVersion = 1
	// maxMade bounds the stamps that are remembered. Output that is older is treated as the user's.
	maxMade = 200_000
	// maxSuperseded is how much superseded output stays, which spares small files.
	maxSuperseded = 256 << 10
	// largeOutput is the size from which a file is not kept twice, as the user's and as a run's.
	largeOutput = 1 << 20
)

// outputs is what a project knows of its build output, so that the store can discard what runs made and later
// runs replaced. Whatever it does not know is kept, so losing it costs only room.
type outputs struct {
	V int `json:"v"`
	// Made holds eight bytes for each version of a file that a run wrote whole, the oldest first.
	Made []byte `json:"made"`
	// Batches are the oldest first.
	Batches []batch `json:"batches"`
	// Originals maps an ignored path to how much is kept of what the user had there.
	Originals map[string]int64 `json:"originals"`
}

// batch is the output, made by earlier runs, that one run replaced or removed under one ignored path.
type batch struct {
	Top string `json:"top"`
	// Keys are those of its paths. Superseded is set once a later batch has one of them.
	Keys       []byte   `json:"keys"`
	Superseded bool     `json:"superseded,omitempty"`
	Kept       []string `json:"kept"`
	Size       int64    `json:"size"`
}

// outputChanges is one run's part in that.
type outputChanges struct {
	made      []byte
	displaced []displaced
	// rewritten holds the paths at which the run left new contents.
	rewritten map[string]bool
}

// displaced is an old state that has a kept file.
type displaced struct {
	State
	top, path string
}

func (s State) stampKey() uint64 { return uint64(s.Modified) ^ uint64(s.Size)*0x9e3779b97f4a7c15 }

// trim enters a run's output, and discards what that supersedes.
func (s *store) trim(changes outputChanges) {
	if len(changes.made)+len(changes.displaced) == 0 {
		return
	}
	s.withOutputs(func(o *outputs) {
		o.Made = append(o.Made, changes.made...)
		o.Made = o.Made[max(0, len(o.Made)-8*maxMade):]
		originals, needless := o.add(changes)
		s.drop(needless...)
		for _, original := range originals {
			s.keepByHash(original)
		}
		superseded := int64(0)
		for i, b := range slices.Backward(o.Batches) {
			if !b.Superseded {
				continue
			}
			if superseded += b.Size; superseded > maxSuperseded {
				s.drop(b.Kept...)
				o.Batches = slices.Delete(o.Batches, i, i+1)
			}
		}
	})
}

// add makes batches of what runs had made, and returns what was the user's, and the kept files that can go at once.
func (o *outputs) add(changes outputChanges) (originals []State, needless []string) {
	if len(changes.displaced) == 0 {
		return nil, nil
	}
	made := make(map[uint64]bool, len(o.Made)/8)
	for key := range slices.Chunk(o.Made[:len(o.Made)&^7], 8) {
		made[binary.BigEndian.Uint64(key)] = true
	}
	batches, keys := map[string]*batch{}, pathKeys{}
	for _, d := range changes.displaced {
		switch {
		case !made[d.stampKey()]:
			o.Originals[d.top] += d.Size
			originals = append(originals, d.State)
			continue
		case changes.rewritten[d.path] && d.Size >= largeOutput && o.Originals[d.top] >= d.Size/2:
			needless = append(needless, d.kept)
		case batches[d.top] == nil:
			batches[d.top] = &batch{Top: d.top}
			fallthrough
		default:
			b := batches[d.top]
			b.Keys, b.Kept, b.Size = binary.BigEndian.AppendUint32(b.Keys, keyOf(d.path)), append(b.Kept, d.kept), b.Size+max(d.Size, blockSize)
		}
		keys.add(d.path)
	}
	for i, b := range o.Batches {
		o.Batches[i].Superseded = b.Superseded || keys.anyOf(b.Keys)
	}
	for _, b := range batches {
		o.Batches = append(o.Batches, *b)
	}
	return originals, needless
}

// blockSize is what even a small file takes on most disks.
const blockSize = 4 << 10

// evict discards output that runs made, the oldest first, until that has freed some bytes.
func (s *store) evict(need int64) {
	s.withOutputs(func(o *outputs) {
		for need > 0 && len(o.Batches) > 0 {
			need, o.Batches = need-s.drop(o.Batches[0].Kept...), o.Batches[1:]
		}
	})
}

// withOutputs lets change alter the project's outputs, while no other process can.
func (s *store) withOutputs(change func(*outputs)) {
	file, err := lockedfile.OpenFile(filepath.Join(s.copies.dir, "outputs.json"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	var o outputs
	if data, _ := io.ReadAll(file); json.Unmarshal(data, &o) != nil || o.Originals == nil {
		o = outputs{V: outputsVersion, Originals: map[string]int64{}}
	} else if o.V != outputsVersion {
		return
	}
	change(&o)
	data, _ := json.Marshal(o) // Every field always marshals.
	if _, err := file.WriteAt(data, 0); err == nil {
		_ = file.Truncate(int64(len(data))) // What is left unreadable is begun afresh.
	}
}
