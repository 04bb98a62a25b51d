"""Writes a simulated scan with the file that each scanner would put beside its images."""

import os

import numpy as np
from formats import FRAMES, write_images
from program import load, simulate

CENTER, ROW, ROLL = 50.3, 33.5, 1.0

NIKON = """[XTekCT]
Name=prøve 1
InputSeparator=_
InputFolderName=
VirtualSrcToObject=1
SrcToObject=150
SrcToDetector=300
VoxelSizeX=0.5
DetectorPixelsX=96
DetectorPixelsY=64
DetectorPixelSizeX=1
DetectorPixelSizeY=1
DetectorOffsetX=0
DetectorOffsetY=2
ObjectOffsetX=1.4
ObjectRoll=1
WhiteLevel=20000.0
CoefX1=1
CoefX2=0
Projections=120
InitialAngle=0
AngularStep=-3
Units=mm
DICOMTags=<tag a="b"/>
"""
SKYSCAN = """[System]
Camera Pixel Size (um)=  500.0
Camera X/Y Ratio=1.0000
[Acquisition]
Filename Prefix=bone2
Filename Index Length=8
Number of Files=  121
Number Of Rows=   64
Number Of Columns=   96
Camera binning=2x2
Optical Axis (line)= 29.5
Object to Source (mm)=150
Camera to Source (mm)=300
Image Pixel Size (um)=500
Reference Intensity=20000
Rotation Step (deg)=3.000
Rotation Direction=CC
Flat Field Correction=ON
Number of connected scans=1
[Reconstruction]
Postalignment Applied=1
Postalignment=2.80
[File name convention]
Filename Prefix=bone2_rec
"""
PHOENIX = """[Geometry]
FDD=300.0
FOD=150.0
VoxelSizeX=0.5
VoxelSizeY=0.5
CalibValue=2.8
cx=47.5
cy=33.5
Tilt=0.00000000
[CT]
NumberImages=120
RotationSector=360.0
[CalibValue]
NumberImages=18
[Image]
DimX=96
DimY=64
FreeRay=20000
[Multiscan]
Active=0
"""
VENDORS = {
    "nikon": ("a/part.xtekct", NIKON, "a/prøve 1_{:04}.tif", 1),
    "skyscan": ("a/bone2.log", SKYSCAN, "a/bone2{:08}.tif", 0),
    "phoenix": ("a/plug7.pca", PHOENIX, "a/plug7{:05}.tif", 1),
}


def frames():
    """Subtracts the dark level, and appends the view that repeats the first angle, as a scanner does."""
    return np.concatenate([load(FRAMES), load(FRAMES)[:1]]) - 100


def write_file(vendor, *changes, name=None):
    path, text, _, _ = VENDORS[vendor]
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    os.makedirs("a", exist_ok=True)
    with open(name or path, "w", encoding="latin-1", newline="\r\n") as file:
        file.write(text)
    return name or path


def write_scan(vendor, *changes):
    geometry = (f"--center-column={CENTER}", f"--center-row={ROW}", f"--roll={ROLL}", "--pixel-size=1")
    simulate("--detector=96,64", "--views=120", "--photons=20000", *geometry)
    write_images(VENDORS[vendor][2], frames(), VENDORS[vendor][3])
    return write_file(vendor, *changes)
