package credential

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Whole files are judged by the corpus in supervisor/internal/mask, together with the masking.

func TestOrdinary(t *testing.T) {
	for want, values := range map[bool]string{
		true:  "postgres root x 123456 acme_shop minioadmin SuperSecret your_secret_key",
		false: "hunter2 1234567890 xkqjhwpzmvbn correct-horse-battery correcthorsebattery {letmein //letmein",
	} {
		for value := range strings.FieldsSeq(values) {
			if Ordinary(value) != want {
				t.Errorf("%s: ordinary is %t", value, !want)
			}
		}
	}
}

func TestAFileThatIsOnlyAValue(t *testing.T) {
	if got := InSecretFile("open sesame\r\n"); !slices.Equal(got, []string{"open sesame"}) {
		t.Errorf("got %q", got)
	}
}

func TestAChainOfKeysYieldsNoValueForEach(t *testing.T) {
	if got := InSecretFile(strings.Repeat("password:", 1000)); len(got) > 2 {
		t.Errorf("%d values, each nearly as long as the file", len(got))
	}
}

// A repository chooses these bytes, and the supervisor reads them.
func TestNoiseNeitherPanicsNorHidesALaterPassword(t *testing.T) {
	pieces := strings.Split(`PASSWORD|password|token|name|=|:|://|@|"|'|"""|\|#| |{|}|[|]|<|>|<<EOT|EOT|;|&|${|:-|-----BEGIN |-----END |PRIVATE KEY-----|5432|Bearer |@tcp(|`+"\n|\r|\x00|\xff", "|")
	random := rand.New(rand.NewPCG(1, 2))
	for range 30000 {
		var noise strings.Builder
		for range random.IntN(12) {
			noise.WriteString(pieces[random.IntN(len(pieces))])
		}
		InSecretFile(noise.String())
		UsedAsCredential(noise.String(), "word", pieces[random.IntN(len(pieces))])
		if text := noise.String() + "\nDB_PASSWORD=Zq81xWv47\n"; !slices.Contains(InSecretFile(text), "Zq81xWv47") {
			t.Fatalf("missed in %q", text)
		}
	}
}
