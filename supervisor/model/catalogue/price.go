package catalogue

import "github.com/cordon/cordon/supervisor/model"

// A Price is in US dollars for a million tokens.
type Price struct {
	Input      float64
	Output     float64
	Cached     float64 // input read from the cache
	CacheWrite float64 // input written to it
}

// Cost returns what one request cost, in US dollars. Each token is charged at one rate.
func (p Price) Cost(u model.Usage) float64 {
	fresh := max(u.Input-u.Cached-u.CacheWrite, 0)
	return (float64(fresh)*p.Input + float64(u.Cached)*p.Cached + float64(u.CacheWrite)*p.CacheWrite + float64(u.Output)*p.Output) / 1e6
}
