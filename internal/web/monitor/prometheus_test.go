package monitor

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

func TestAnyLabelStaysText(t *testing.T) {
	answer := httptest.NewRecorder()
	metrics(func(s *Scrape) { s.Gauge("size", "Help.", "queue").Set(1.5, "a\"} 2\nb\\\xffé") }).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/", nil))
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(answer.Body)
	if err != nil {
		t.Fatal(err)
	}
	series := families["size"].GetMetric()
	if len(series) != 1 || series[0].GetLabel()[0].GetValue() != "a\"} 2\nb\\\ufffdé" || series[0].GetGauge().GetValue() != 1.5 {
		t.Errorf("Prometheus reads %v", series)
	}
}
