<?xml version="1.0"?>
<!DOCTYPE RTKGEOMETRY>
<RTKThreeDCircularGeometry version="3">
<SourceToIsocenterDistance>150</SourceToIsocenterDistance>
<SourceToDetectorDistance>300</SourceToDetectorDistance>
<RadiusCylindricalDetector>0</RadiusCylindricalDetector>
<Projection><GantryAngle>0</GantryAngle><Matrix>-300 0 0 0 0 -300 0 0 0 0 1 -150</Matrix></Projection>
<Projection><Angle>90</Angle><InPlaneAngle>1</InPlaneAngle><CollimationUInf>4</CollimationUInf></Projection>
</RTKThreeDCircularGeometry>
