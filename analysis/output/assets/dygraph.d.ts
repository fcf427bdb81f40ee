// The part of dygraphs that our pages use.
interface DygraphArea { x: number; y: number; w: number; h: number }
interface DygraphDrawing { drawingContext: CanvasRenderingContext2D; dygraph: Dygraph }

declare class Dygraph {
    constructor(container: HTMLElement, rows: (number | null | (number | null)[])[][], options: object);
    updateOptions(options: object): void;
    getArea(): DygraphArea;
    resize(): void;
    xAxisRange(): [number, number];
    toDomXCoord(x: number): number;
    toDomYCoord(y: number): number;
    toDataXCoord(pixel: number): number;
}
