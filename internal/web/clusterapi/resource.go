package clusterapi

import (
	"math"

	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/web/rest"
)

type resourceInfo struct {
	Memory               int64 `json:"memory"`
	VCores               int64 `json:"vCores"`
	ResourceInformations struct {
		ResourceInformation []resourceInformation `json:"resourceInformation"`
	} `json:"resourceInformations"`
}

type resourceInformation struct {
	Name              string `json:"name"`
	Value             int64  `json:"value"`
	Units             string `json:"units"`
	ResourceType      string `json:"resourceType"`
	MinimumAllocation int64  `json:"minimumAllocation"`
	MaximumAllocation int64  `json:"maximumAllocation"`
}

func (c call) size(v resource.Vector) resourceInfo {
	types := c.manager.Types()
	info := resourceInfo{Memory: v[resource.Memory], VCores: v[resource.VCores]}
	list := &info.ResourceInformations.ResourceInformation
	for i := range types.Len() {
		*list = append(*list, resourceInformation{
			Name: types.At(i).Name, Value: v[i], Units: types.At(i).Unit, ResourceType: "COUNTABLE", MaximumAllocation: math.MaxInt64,
		})
	}
	return info
}

type amountMap = rest.Map[string, int64]

func (c call) amounts(v resource.Vector) (m amountMap) {
	types := c.manager.Types()
	for i := range types.Len() {
		m.Add(types.At(i).Name, v[i])
	}
	return m
}

// object is an empty one, where Hadoop has a feature that Bobbin lacks.
type object struct{}
