<?xml version="1.0"?>
<!DOCTYPE RTKGEOMETRY>
<RTKThreeDCircularGeometry version="3">
<SourceToIsocenterDistance>100</SourceToIsocenterDistance>
<SourceToDetectorDistance>200</SourceToDetectorDistance>
<Projection><GantryAngle>5.0</GantryAngle><Matrix>-199.238939618 0 17.4311485495 0 0 -200 0 0 0.0871557427477 0 0.996194698092 -100</Matrix></Projection>
<Projection><GantryAngle>35.0</GantryAngle><Matrix>-163.830408858 0 114.71528727 0 0 -200 0 0 0.573576436351 0 0.819152044289 -100</Matrix></Projection>
<Projection><GantryAngle>65.0</GantryAngle><Matrix>-84.5236523481 0 181.261557407 0 0 -200 0 0 0.906307787037 0 0.422618261741 -100</Matrix></Projection>
<Projection><GantryAngle>95.0</GantryAngle><Matrix>17.4311485495 0 199.238939618 0 0 -200 0 0 0.996194698092 0 -0.0871557427477 -100</Matrix></Projection>
<Projection><GantryAngle>125.0</GantryAngle><Matrix>114.71528727 0 163.830408858 0 0 -200 0 0 0.819152044289 0 -0.573576436351 -100</Matrix></Projection>
<Projection><GantryAngle>155.0</GantryAngle><Matrix>181.261557407 0 84.5236523481 0 0 -200 0 0 0.422618261741 0 -0.906307787037 -100</Matrix></Projection>
<Projection><GantryAngle>185.0</GantryAngle><Matrix>199.238939618 0 -17.4311485495 0 0 -200 0 0 -0.0871557427477 0 -0.996194698092 -100</Matrix></Projection>
<Projection><GantryAngle>215.0</GantryAngle><Matrix>163.830408858 0 -114.71528727 0 0 -200 0 0 -0.573576436351 0 -0.819152044289 -100</Matrix></Projection>
<Projection><GantryAngle>245.0</GantryAngle><Matrix>84.5236523481 0 -181.261557407 0 0 -200 0 0 -0.906307787037 0 -0.422618261741 -100</Matrix></Projection>
<Projection><GantryAngle>275.0</GantryAngle><Matrix>-17.4311485495 0 -199.238939618 0 0 -200 0 0 -0.996194698092 0 0.0871557427477 -100</Matrix></Projection>
<Projection><GantryAngle>305.0</GantryAngle><Matrix>-114.71528727 0 -163.830408858 0 0 -200 0 0 -0.819152044289 0 0.573576436351 -100</Matrix></Projection>
<Projection><GantryAngle>335.0</GantryAngle><Matrix>-181.261557407 0 -84.5236523481 0 0 -200 0 0 -0.422618261741 0 0.906307787037 -100</Matrix></Projection>
</RTKThreeDCircularGeometry>
